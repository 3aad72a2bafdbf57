"""Boots arm64 Linux under QEMU with the RTL as its FPGA, and runs the checks in init.sh there.

`./dev kernel` builds what this needs. It uses only Python's own library.
"""

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.kernel.models import write_models

HERE = Path(__file__).parent
OVERLAY = HERE.parents[1] / "hw/boards/kv260.dtso"
TIMEOUT_SECONDS = 900

# QEMU's RAM reaches up to 4 GiB, and so lies behind the addresses of a KV260's registers. Linux is
# given only the start of it, and takes the rest for devices.
RAM_BYTES = 3 << 30
COMMAND_LINE = "mem=256M console=ttyAMA0 quiet panic=-1 uio_pdrv_genirq.of_id=generic-uio"

CROSS_LIBRARIES = [
    "ld-linux-aarch64.so.1",
    "libc.so.6",
    "libm.so.6",
    "libgcc_s.so.1",
    "libstdc++.so.6",
]


def write_initramfs(archive: Path, build: Path, busybox: Path) -> None:
    root = archive.with_name("root")
    for folder in ("bin", "lib", "data"):
        (root / folder).mkdir(parents=True)
    shutil.copy(HERE / "init.sh", root / "init")
    for program in (busybox, build / "arm64/bin/ferrule"):
        shutil.copy(program, root / "bin")
    for library in (
        *(Path("/usr/aarch64-linux-gnu/lib", name) for name in CROSS_LIBRARIES),
        *(build / "arm64/foreign/usr/lib/aarch64-linux-gnu").glob("*.so.3"),
    ):
        shutil.copy(library, root / "lib")
    write_models(build / "bin/ferrule", root / "data")
    subprocess.run(["chmod", "-R", "a+rX", root], check=True)
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    cpio = ["cpio", "--create", "--quiet", "--format=newc", "--owner=0:0", "-O", str(archive)]
    subprocess.run(cpio, cwd=root, input=names, text=True, check=True)


def write_device_tree(tree: Path) -> None:
    """The machine's own tree, under the overlay that the KV260's package has."""
    base, overlay = tree.with_name("base.dtb"), tree.with_name("overlay.dtbo")
    for source, blob in ((HERE / "machine.dts", base), (OVERLAY, overlay)):
        subprocess.run(
            ["dtc", "-q", "-@", "-I", "dts", "-O", "dtb", "-o", blob, source], check=True
        )
    subprocess.run(["fdtoverlay", "-i", base, "-o", tree, overlay], check=True)


def fpga_wiring(tree: Path) -> list[str]:
    """The CMA pool's address and size, and the core's interrupt."""

    def get(*query: str) -> list[str]:
        return subprocess.check_output(["fdtget", tree, *query], text=True).split()

    _, address, _, size_bytes = get("/reserved-memory/pool", "reg")
    return [address, size_bytes, get("/axi/fabric", "interrupts")[1]]


def boot(folder: Path, build: Path, linux: Path, busybox: Path) -> bool:
    """Prints the console as it comes, and tells whether every check passed."""
    ram, tree, initramfs, console = (folder / name for name in ("ram", "dtb", "cpio", "console"))
    write_initramfs(initramfs, build, busybox)
    write_device_tree(tree)
    console.touch()
    with ram.open("wb") as file:
        file.truncate(RAM_BYTES)

    qemu_end, fpga_end = socket.socketpair()
    options = {
        "-machine": "virt,gic-version=2,memory-backend=ram",
        "-accel": "tcg",
        "-m": f"{RAM_BYTES}B",
        "-cpu": "cortex-a53",
        "-display": "none",
        "-serial": f"file:{console}",
        "-kernel": str(linux),
        "-initrd": str(initramfs),
        "-dtb": str(tree),
        "-append": COMMAND_LINE,
        "-chardev": f"socket,id=fpga,fd={qemu_end.fileno()}",
    }
    command = ["qemu-system-aarch64", "-nodefaults", "-no-reboot"]
    command += [word for option in options.items() for word in option]
    command += ["-object", f"memory-backend-file,id=ram,size={RAM_BYTES},mem-path={ram},share=on"]
    command += ["-object", "qtest,id=qtest,chardev=fpga,log=none"]
    fpga_command = [str(build / "tests/qemu_fpga"), str(ram), *fpga_wiring(tree)]
    with qemu_end, fpga_end:
        fpga = subprocess.Popen(fpga_command, stdin=fpga_end.fileno(), stdout=fpga_end.fileno())
        qemu = subprocess.Popen(command, pass_fds=[qemu_end.fileno()])

    deadline = time.monotonic() + TIMEOUT_SECONDS
    with qemu, fpga, console.open(errors="replace") as output:
        try:
            # The FPGA's process ends when QEMU does, or earlier if the RTL breaks a rule.
            while fpga.poll() is None and time.monotonic() < deadline:
                time.sleep(0.2)
                print(output.read(), end="", flush=True)
            print(output.read(), end="")
            if fpga.poll() is None:
                print(f"the checks didn't end within {TIMEOUT_SECONDS} seconds", file=sys.stderr)
        finally:
            qemu.kill()
    return fpga.returncode == 0 and "\nall checks passed" in console.read_text(errors="replace")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, with arm64 inside it")
    parser.add_argument("linux", type=Path, help="the kernel's image")
    parser.add_argument("busybox", type=Path, help="a static BusyBox for arm64")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="ferrule-kernel-") as folder:
        passed = boot(Path(folder), arguments.build.resolve(), arguments.linux, arguments.busybox)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
