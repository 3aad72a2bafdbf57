import json
import subprocess
import sys

import pytest

from tools.rtl import ToolError
from tools.synth import ecp5, parts, xilinx

TIMING = "Latest arrival time in 'ferrule_core' is 4763:\n"


def test_cells_count_as_what_they_occupy():
    cells = {"LUT2": 3, "LUT6": 2, "RAM32M": 10, "SRL16E": 1, "CARRY4": 9, "FDRE": 6, "FDSE": 1}
    cells |= {"DSP48E1": 4, "RAMB36E1": 2, "RAMB18E1": 3, "RAM32M16": 1, "URAM288": 5}
    assert xilinx.measure(cells, TIMING) == parts.Usage(54, 7, 4, 3.5, 5, 4.763)


def test_a_doubled_clock_has_a_path_and_a_limit_of_its_own():
    usage = xilinx.measure({}, TIMING.replace("4763", "3900"), TIMING.replace("4763", "2100"))
    assert parts.excesses(usage, parts.PARTS["pynq-z2-plus"].limits) == [
        "fast_path_ns is 2.1, past its limit of 2"
    ]


def test_levels_of_logic_leave_out_the_paths_ends():
    steps = ["FDRE.D", "LUT6.I5->O", "CARRY4.S->CO", "RAMB36E1.CLKARDCLK->DOADO", "BUFG.I->O"]
    assert xilinx.levels_of_logic("".join(f"  900 cell ({step})\n" for step in steps)) == 2


def test_nothing_goes_uncounted_or_quietly_untimed():
    with pytest.raises(ToolError, match="LDCE"):
        xilinx.measure({"LDCE": 1}, TIMING)
    timing = "Warning: Module 'RAM32M' has no timing arcs!\n" + TIMING
    with pytest.raises(ToolError, match="RAM32M"):
        xilinx.untimed_cells("xc7", timing)
    assert xilinx.untimed_cells("xcup", timing) == ["RAM32M"]


def test_a_routed_design_has_the_period_that_it_achieved():
    used = {"TRELLIS_COMB": 900, "TRELLIS_FF": 500, "MULT18X18D": 4, "DP16KD": 3}
    report = {
        "utilization": {cell: {"used": count, "available": 9999} for cell, count in used.items()},
        "fmax": {"clk": {"achieved": 62.5, "constraint": 75}},
    }
    usage = ecp5.measure(report)
    assert usage == parts.Usage(900, 500, 4, 1.5, 0, 16)
    assert parts.excesses(usage, parts.PARTS["small"].limits) == [
        "path_ns is 16, past its limit of 13.3333"
    ]


def test_a_limit_may_be_reached_but_not_passed():
    limits = parts.PARTS["pynq-z2"].limits
    assert parts.excesses(limits, limits) == []
    assert parts.excesses(limits._replace(dsp=217), limits) == ["dsp is 217, past its limit of 216"]


def run_synth(rootpath, build_dir, *arguments):
    command = [sys.executable, "-m", "tools.synth", *arguments, "--build", build_dir]
    return subprocess.run(command, cwd=rootpath, capture_output=True, text=True)


def test_a_target_without_an_accelerator_is_refused(pytestconfig, build_dir):
    run = run_synth(pytestconfig.rootpath, build_dir, "cpu")
    assert run.returncode == 2
    assert "has no accelerator" in run.stderr


@pytest.mark.slow
def test_two_lanes_share_one_row_of_multipliers(pytestconfig, build_dir):
    run = run_synth(pytestconfig.rootpath, build_dir, "pynq-z2", "--top", "ferrule_dot_tree")
    assert run.returncode == 0, run.stderr
    assert json.loads(run.stdout.splitlines()[-1])["dsp"] == 16


@pytest.mark.slow
def test_the_doubled_array_takes_128_dsps_and_meets_its_clock(pytestconfig, build_dir):
    run = run_synth(pytestconfig.rootpath, build_dir, "pynq-z2-plus", "--top", "ferrule_pair_array")
    assert run.returncode == 0, run.stderr
    usage = json.loads(run.stdout.splitlines()[-1])
    assert usage["dsp"] == 128
    assert 1 < usage["fast_path_ns"] <= 2


@pytest.mark.slow
def test_the_kv260_keeps_its_activations_in_ultra_ram(pytestconfig, build_dir):
    run = run_synth(pytestconfig.rootpath, build_dir, "kv260", "--top", "ferrule_activation_buffer")
    assert run.returncode == 0, run.stderr
    usage = json.loads(run.stdout.splitlines()[-1])
    assert (usage["uram"], usage["bram36"]) == (32, 0)
