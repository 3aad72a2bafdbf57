"""Yosys proves each module in formal/ by induction, so for all time after a reset."""

from pathlib import Path

import pytest

from tools import rtl

SCRIPT = """
read_slang --threads 1 -D SYNTHESIS --top {module}_proof {parameters} -f sources.f
prep -flatten
memory_map
chformal -lower
opt -fast
sat -tempinduct -prove-asserts -set-assumes -maxsteps 8 -show-inputs
"""
PROVEN = "Induction step proven: SUCCESS!"
REFUTED = "model found for base case: FAIL!"


@pytest.fixture
def prove(build_dir, tmp_path):
    """Gives Yosys's log. `bug` replaces some text of the module first."""

    def run(module, target="pynq-z2", bug=None, **parameters):
        *packages, source = (
            path
            for path in rtl.list_sources(target, build_dir, tmp_path)
            if path.stem.endswith("_pkg") or path.stem == f"ferrule_{module}"
        )
        if bug:
            text = source.read_text()
            assert text.count(bug[0]) == 1
            source = tmp_path / source.name
            source.write_text(text.replace(*bug))
        options = " ".join(f"-G {name}={value}" for name, value in parameters.items())
        proof = Path(__file__).parent / "formal" / f"{module}_proof.sv"
        script = SCRIPT.format(module=module, parameters=options)
        rtl.run_yosys(script, [*packages, source, proof], tmp_path)
        return (tmp_path / "yosys.log").read_text()

    return run


@pytest.mark.parametrize("depth", [2, 4, 8, 16, 32, 64])
def test_a_fifo_keeps_its_items_in_order(prove, depth):
    assert PROVEN in prove("fifo", Depth=depth)


@pytest.mark.parametrize("capacity", [255, 543, 639])  # Dispatch's, and each generation's engine's.
def test_tokens_are_counted_exactly(prove, capacity):
    assert PROVEN in prove("tokens", Capacity=capacity)


@pytest.mark.parametrize("target", ["pynq-z2", "kv260", "pynq-z2-plus", "kv260-plus"])
def test_bursts_cover_a_row_within_the_bus_limits(prove, target):
    assert PROVEN in prove("bursts", target)


def test_a_stage_passes_each_item_once(prove):
    assert PROVEN in prove("stage")


@pytest.mark.parametrize("target", ["pynq-z2-plus", "kv260-plus"])
def test_a_pair_never_needs_two_vectors_of_one_bank(prove, target):
    assert PROVEN in prove("split", target)


PLANTED_BUGS = {
    "pynq-z2": {
        "overrun": ("fifo", "if (in_valid_i && in_ready_o) begin", "if (in_valid_i) begin"),
        "never full": ("tokens", "count_t'(Capacity - 1)", "count_t'(Capacity)"),
        "crosses 4 KiB": ("bursts", "? ~address_q[LengthBits-1:0] : '1", "? '1 : '1"),
        "drops its offer": (
            "bursts",
            "else if (valid_o && ready_i) begin",
            "else if (valid_o) begin",
        ),
    },
    "pynq-z2-plus": {
        "overwrites its item": (
            "stage",
            "if (in_valid_i && in_ready_o) out",
            "if (in_valid_i) out",
        ),
        "misses a tap": (
            "split",
            "j = TapsPerGroup; j < Inputs;",
            "j = TapsPerGroup; j < Inputs - 1;",
        ),
        "ends twice": ("split", "out_run_o.ends_output = 1'b0;", ""),
        "leaves its span": ("bursts", "Ports > 1 || ", ""),
    },
}


@pytest.mark.parametrize(
    ("target", "name"), [(target, name) for target, bugs in PLANTED_BUGS.items() for name in bugs]
)
def test_a_proof_finds_a_planted_bug(prove, target, name):
    module, *bug = PLANTED_BUGS[target][name]
    assert REFUTED in prove(module, target, bug=bug)
