"""The bundles that the emulated board runs, with their inputs and the simulator's outputs."""

import math
import random
import struct
import subprocess
from pathlib import Path


def reading_job(rows: int, aperture_mib: int) -> str:
    """A job that takes about 2,000 cycles for each row, and writes nothing until its end."""
    return f"""ferrule_asm 1
output y int8 32 at {aperture_mib << 20}
load signal=store activations rows={rows} row_bytes=32768 item_bytes=32
store wait=load activations row_bytes=32 memory.address={aperture_mib << 20}
"""


def noise(count: int, seed: int) -> list[float]:
    generator = random.Random(seed)
    return [round(generator.gauss(0, 1), 3) for _ in range(count)]


def write_samples(path: Path, shape: tuple[int, ...]) -> None:
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    values = noise(math.prod(shape), seed=shape[0])
    data = struct.pack(f"<H{len(header)}s{len(values)}f", len(header), header.encode(), *values)
    path.write_bytes(b"\x93NUMPY\x01\x00" + data)


def conv_chain(channels: int, side: int, layers: int) -> str:
    """The IR of 3x3 convs with random weights, which keep their input's shape."""
    window = "{size=3, pad_before=1, pad_after=1}"
    weights = [round(w / (3 * channels**0.5), 5) for w in noise(9 * channels**2, seed=0)]
    lines = [
        "ferrule_ir 1",
        f'%x0 = input {{label="x", type=float32[1, {channels}, {side}, {side}]}}',
        f"%w = constant {{value=float32[{channels}, {channels}, 3, 3] {weights}}}",
        f"%b = constant {{value=float32[{channels}] {noise(channels, seed=2)}}}",
        *(
            f"%x{layer + 1} = conv(%x{layer}, %w, %b) {{windows=[{window}, {window}]}}"
            for layer in range(layers)
        ),
        f'output "y" = %x{layers}',
    ]
    return "\n".join(lines) + "\n"


def write_models(ferrule: Path, folder: Path) -> None:
    def run(*arguments: str) -> None:
        result = subprocess.run([ferrule, *arguments], cwd=folder, capture_output=True, text=True)
        if result.returncode != 0:
            raise SystemExit(f"ferrule {arguments[0]} {arguments[1]} failed:\n{result.stderr}")

    def compile_source(source: str, text: str, *options: str) -> None:
        (folder / source).write_text(text)
        run("compile", source, "-o", f"{Path(source).stem}.frl", "--target", "kv260", *options)

    for samples in (1, 8):
        write_samples(folder / f"small-{samples}.npy", (samples, 16, 12, 12))
    compile_source("small.ir", conv_chain(16, 12, layers=2), "--calibrate", "small-8.npy")
    for name in ("small-1", "small-8"):
        run("run", "small.frl", "--input", f"{name}.npy", "--output", name, "--device", "sim")

    # The CMA pool in machine.dts has 8 MiB, so `long` and `large` can't both be loaded.
    compile_source("long.asm", reading_job(rows=8192, aperture_mib=5))
    compile_source("large.asm", reading_job(rows=1, aperture_mib=5))
    compile_source("oversized.asm", reading_job(rows=1, aperture_mib=12))
