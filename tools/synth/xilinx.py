"""Synthesis for AMD parts. Nothing is placed or routed, so a path is cell delay alone."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.rtl import ToolError, run_yosys
from tools.synth.parts import Usage

# The resource that each cell occupies, and how much of it. An inverter is a LUT at worst.
CELLS: Mapping[str, tuple[str, float]] = {
    **{f"LUT{inputs}": ("lut", 1) for inputs in range(1, 7)},
    **dict.fromkeys(("INV", "SRL16E", "SRLC32E"), ("lut", 1)),
    **dict.fromkeys(("RAM32X1D", "RAM64X1D"), ("lut", 2)),
    **dict.fromkeys(("RAM32M", "RAM64M", "RAM128X1D"), ("lut", 4)),
    **dict.fromkeys(("RAM32M16", "RAM64M8", "RAM32X16DR8", "RAM64X8SW"), ("lut", 8)),
    **dict.fromkeys(("FDRE", "FDSE"), ("ff", 1)),
    **dict.fromkeys(("CARRY4", "MUXF7", "MUXF8", "MUXF9", "BUFG"), ("lut", 0)),
    **dict.fromkeys(("DSP48E1", "DSP48E2"), ("dsp", 1)),
    **dict.fromkeys(("RAMB36E1", "RAMB36E2"), ("bram36", 1)),
    **dict.fromkeys(("RAMB18E1", "RAMB18E2"), ("bram36", 0.5)),
    "URAM288": ("uram", 1),
}

# The core's parameter for each family, as the boards' Vivado scripts set it.
ACTIVATION_RAM_STYLES: Mapping[str, str] = {"xc7": "block", "xcup": "ultra"}

# Yosys moves registers and adders into a 7-series DSP, but uses an UltraScale's for its multiplier
# alone. So every family gets the DSP48E1, whose abilities the DSP48E2 includes.
SYNTHESIZE = """
read_slang --threads 1 -D SYNTHESIS --top {top} -G ActivationRamStyle="{ram_style}" -f sources.f
synth_xilinx -family {family} {options} -run :map_dsp
synth_xilinx -family xc7 {options} -run map_dsp:coarse
synth_xilinx -family {family} {options} -run coarse:
tee -q -o cells.json stat -json
# Synthesis leaves library cells without all their timing, so that sta would see no delay through
# carry chains or distributed RAM. Read them afresh.
delete =A:blackbox =A:whitebox
read_verilog -lib -specify +/xilinx/cells_sim.v
read_verilog -lib +/xilinx/cells_xtra.v
tee -q -o timing.txt sta

# A path that starts or ends in the array's clock has only one cycle of that clock. Keep the cells
# that the clock reaches, and the logic and registers on either side of them.
setattr -unset sta_arrival
splitnets
opt_clean -purge
select -set fast i:array_clk_i %co3 c:* %i t:BUFG %d
tee -q -o fast_cells.txt select -count @fast
select -set before @fast %ci1 %ci*:+{logic} %ci1
select -set after @fast %co1 %co*:+{logic} %co1
delete c:* @before %d @after %d t:BUFG %d
tee -q -o fast_timing.txt sta
"""
OPTIONS = "-flatten -abc9 -noiopad -uram"

# The cells that count as a level of logic.
LOGIC = (*(f"LUT{inputs}" for inputs in range(1, 7)), "INV", "CARRY4", "MUXF7", "MUXF8", "MUXF9")


def longest_path_ns(timing: str) -> float:
    """From a report of Yosys's `sta`."""
    arrival = re.search(r"Latest arrival time in '.*' is (\d+)", timing)
    if arrival is None:
        raise ToolError("the timing report gives no path")
    return int(arrival[1]) / 1000


def levels_of_logic(timing: str) -> int:
    """On that path."""
    return sum(cell in LOGIC for cell in re.findall(r"\((\w+)\.\w+->\w+\)", timing))


def measure(cells: Mapping[str, int], timing: str, fast_timing: str | None = None) -> Usage:
    """Adds up Yosys's counts of cells. `fast_timing` covers a doubled clock, if there is one."""
    totals = dict.fromkeys(("lut", "ff", "dsp", "bram36", "uram"), 0.0)
    for cell, count in cells.items():
        if cell not in CELLS:
            raise ToolError(f"the netlist has {cell} cells, whose size isn't known")
        resource, size = CELLS[cell]
        totals[resource] += size * count
    lut, ff, dsp, bram36, uram = totals.values()
    fast_ns = None if fast_timing is None else longest_path_ns(fast_timing)
    return Usage(int(lut), int(ff), int(dsp), bram36, int(uram), longest_path_ns(timing), fast_ns)


def untimed_cells(family: str, timing: str) -> list[str]:
    """The cells at which paths stop short. Yosys has delays for the 7 series alone."""
    cells = sorted(set(re.findall(r"Module '(.*)' has no timing arcs", timing)))
    if cells and family == "xc7":
        raise ToolError(f"the timing report leaves out paths through {cells[0]} cells")
    return cells


def synthesize(
    sources: Sequence[Path], top: str, family: str, folder: Path
) -> tuple[Usage, dict[str, object]]:
    script = SYNTHESIZE.format(
        top=top,
        family=family,
        ram_style=ACTIVATION_RAM_STYLES[family],
        options=f"-top {top} {OPTIONS}",
        logic=",".join(LOGIC),
    )
    run_yosys(script, sources, folder)
    cells = json.loads((folder / "cells.json").read_text())["design"]["num_cells_by_type"]
    timing = (folder / "timing.txt").read_text()
    has_fast_clock = int((folder / "fast_cells.txt").read_text().split()[0]) > 0
    fast_timing = (folder / "fast_timing.txt").read_text() if has_fast_clock else None
    more = {"logic_levels": levels_of_logic(timing), "untimed": untimed_cells(family, timing)}
    return measure(cells, timing, fast_timing), more
