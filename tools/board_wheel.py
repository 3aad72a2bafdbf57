"""Packs the runtime-only wheel: `python -m tools.board_wheel ARCH BUILD_FOLDER`."""

import re
import sys
from pathlib import Path

from wheel.wheelfile import WheelFile

ROOT = Path(__file__).resolve().parents[1]
PLATFORMS = {"armhf": "linux_armv7l", "arm64": "linux_aarch64", "amd64": "linux_x86_64"}

# By their names in the wheel's package. Those that run models are the full package's own.
SOURCES = {
    "__init__.py": "board/package.py",
    "lib/_core.py": "board/core.py",
    "lib/c_api.py": "board/c_api.py",
    **{
        name: f"ferrule/{name}"
        for name in ("_arrays.py", "_bundle.py", "_errors.py", "_model.py", "_turns.py")
    },
}

METADATA = """Metadata-Version: 2.1
Name: ferrule-runtime
Version: {}
Summary: Runs Ferrule's bundles on a board
Requires-Python: >=3.10
Requires-Dist: numpy>=1.21
"""


def pack(architecture: str, build: Path, folder: Path) -> Path:
    [version] = re.findall(r"project\(Ferrule VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    name, tag = f"ferrule_runtime-{version}", f"py3-none-{PLATFORMS[architecture]}"
    for older in folder.glob("ferrule_runtime-*.whl"):
        older.unlink()
    path = folder / f"{name}-{tag}.whl"
    with WheelFile(path, "w") as wheel:
        for member, source in SOURCES.items():
            wheel.write(str(ROOT / "python" / source), f"ferrule/{member}")
        wheel.write(str(build / "lib/libferrule_runtime.so"), "ferrule/lib/libferrule_runtime.so")
        wheel.writestr(f"{name}.dist-info/METADATA", METADATA.format(version))
        wheel.writestr(
            f"{name}.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
    return path


if __name__ == "__main__":
    print("wrote", pack(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[2])))
