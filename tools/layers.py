"""Fails on an include that runs against the layers in docs/architecture.md."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# Each folder may use these, and all that they may use. A file belongs to the deepest folder here.
USES: dict[str, list[str]] = {
    "base": [],
    "hw": ["base"],
    "runtime": ["hw"],
    "driver": ["runtime"],
    "sim": ["driver"],
    "selftest": ["runtime"],
    "rpc/protocol": ["runtime"],
    "rpc/transport": ["rpc/protocol"],
    "rpc/client": ["rpc/transport"],
    "rpc/server": ["rpc/transport"],
    "devices": ["rpc/client", "rpc/server", "sim"],
    "compiler/settings": ["base"],
    "compiler/ir": ["runtime"],
    "compiler/ops": ["compiler/ir"],
    "compiler/import": ["compiler/ops"],
    "compiler/passes": ["compiler/ops"],
    "compiler/host": ["compiler/passes"],
    "compiler/quantize": ["compiler/host"],
    "compiler/accel": ["compiler/ops"],
    "compiler/place": ["compiler/accel"],
    "compiler/check": ["compiler/quantize"],
    "compiler": ["compiler/check", "compiler/import", "compiler/place", "compiler/settings"],
    "api": ["compiler", "devices"],
    "toolkit/figures": ["runtime"],
    "toolkit/labels": ["toolkit/figures"],
    "toolkit/loader": ["api"],
    "toolkit/evaluate": ["toolkit/labels", "toolkit/loader"],
    "toolkit/report": ["toolkit/evaluate"],
    "cli": ["selftest", "toolkit/report"],
    "python": ["toolkit/report"],
}
TOP_FOLDERS = {folder.split("/")[0] for folder in USES}

# Libraries that the board build lacks, and the one folder that may include each.
CONFINED = {
    "llvm": "compiler/host",
    "lld": "compiler/host",
    "google/protobuf": "compiler/import",
    "vips": "cli",
}

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def reachable(folder: str) -> set[str]:
    return {folder}.union(*(reachable(used) for used in USES[folder]))


def folder_of(path: str) -> str | None:
    return max((folder for folder in USES if path.startswith(f"{folder}/")), key=len, default=None)


def violations(root: Path) -> Iterator[str]:
    for path in sorted(path for top in TOP_FOLDERS for path in (root / top).rglob("*.[ch]*")):
        if path.suffix not in {".c", ".cc", ".h", ".hpp"}:
            continue
        name = path.relative_to(root)
        folder = folder_of(name.as_posix())
        if folder is None:
            yield f"{name}: its folder has no place among the layers"
            continue
        allowed = reachable(folder)
        for included in INCLUDE.findall(path.read_text()):
            is_ours = included.split("/")[0] in {*TOP_FOLDERS, "tests"}
            if is_ours and folder_of(included) not in allowed:
                yield f"{name}: {folder}/ may not include {included}"
            for library, home in CONFINED.items():
                if included.startswith(f"{library}/") and not name.is_relative_to(home):
                    yield f"{name}: only {home}/ may include {included}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT)) or None)
