"""ResNet-18 on twelve accelerators."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import ferrule

TARGETS = [
    ferrule.Target(
        isa=isa,
        lanes=lanes,
        ports=ports,
        bus_bytes=bus_bytes,
        activation_vectors=activation_kib * 1024 // lanes,
        weight_tiles=weight_kib * 1024 // lanes**2,
    )
    # The arrays and ports of pynq-z2-plus, kv260-plus and small.
    for isa, lanes, ports, bus_bytes in [(2, 16, 2, 8), (2, 32, 4, 16), (1, 8, 1, 8)]
    for activation_kib in (64, 256)
    for weight_kib in (64, 256)
]

if __name__ == "__main__":
    with ProcessPoolExecutor() as executor:
        sample = np.load("input.npy")
        designs = ferrule.sweep("model.onnx", TARGETS, calibrate=sample, executor=executor)
    ferrule.plot_designs(designs, "designs.png")
    for design in ferrule.best_designs(designs):
        print(f"{design.cycles:>12,} cycles  {design.target}")

    # The smallest that reaches 25 frames a second at its 100 MHz.
    fast = (design.target for design in designs if design.cycles < 100e6 / 25)
    chosen = min(fast, key=lambda target: (target.multipliers, target.buffer_bytes))
    Path("mine.toml").write_text(chosen.to_toml())
