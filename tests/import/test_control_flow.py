"""Branches and loops, against ONNX Runtime."""

import json

import numpy as np
import onnxruntime
import pytest

from tests.cli.models import sqnr_db
from tests.support.model_server import RefusedError, assert_match
from tools import zoo

RNG = np.random.default_rng(0)
CONSTANTS = {
    "zero": np.float32(0),
    "two": np.float32(2),
    "limit": np.float32(100),
    "none": np.int64(0),
    "one": np.int64(1),
    "three": np.int64(3),
    "many": np.int64(2**62),
    "first": np.int64([0]),
    "second": np.int64([1]),
    "far": np.int64([5]),
    "yes": np.bool_(True),
    "w": RNG.normal(0, 0.5, (4, 4)).astype("f4"),
}
POSITIVE = "s = ReduceSum<keepdims = 0>(x) c = Greater(s, zero)"


def choice(then, otherwise, outputs="y", condition="c"):
    """The branches give a and b."""
    return f"""{outputs} = If({condition}) <then_branch = t () => (float[] a) {{ {then} }},
        else_branch = e () => (float[] b) {{ {otherwise} }}>"""


def loop(inputs, body, outputs="y"):
    """The body takes i, go and p, and gives on, q and, if the loop has two outputs, e."""
    element = ", float[] e" if "," in outputs else ""
    return f"""{outputs} = Loop({inputs}) <body = l (int64 i, bool go, float[] p)
        => (bool on, float[] q{element}) {{ {body} }}>"""


STEP = "r = Gather(x, i) m = MatMul(p, w) u = Add(m, r) q = Tanh(u) on = Identity(go)"
GROW = "q = Mul(p, two) v = Abs(q) t = ReduceMax<keepdims = 0>(v) on = Less(t, limit)"
START = "h = Gather(x, none)"
SUMS = """<num_scan_inputs = 1, {} body = s (float[] p, float[] r) => (float[] q, float[] e) {{
    q = Add(p, r) e = Mul(q, r) }}>"""

# Each computes y from x, which is [rows, 4], and from the integer n.
GRAPHS = {
    "branch on data": f"{POSITIVE} {choice('a = MatMul(x, w)', 'b = Neg(x)')}",
    "branch that gives its input": f"{POSITIVE} {choice('a = Identity(x)', 'b = Identity(w)')}",
    "branch on a size": "z = Size(x) k = Mul(n, three) c = Greater(z, k) "
    + choice("a = Relu(x)", "b = Neg(x)"),
    "branches of two sizes": f"{POSITIVE} {choice('a = Concat<axis = 1>(x, x)', 'b = Neg(x)')}",
    "nested branches": f"{POSITIVE} d = Greater(n, one) "
    + choice(
        "a = If(d) <then_branch = u () => (float[] f) { f = Sin(x) }, "
        "else_branch = v () => (float[] g) { g = Cos(x) }>",
        "b = Neg(x)",
    ),
    "an index that only its branch checks": "c = Less(n, three) "
    + choice("a = Gather(x, n)", "b = Gather(x, none)"),
    "a size that its branch finds": f"{POSITIVE} "
    + choice("m = Greater(w, s) f = NonZero(m) a = Cast<to = 1>(f)", "b = Identity(w)"),
    "fixed count": f"{START} {loop('three, yes, h', STEP)}",
    "fixed count with a sequence": f"{START} {loop('three, , h', STEP + ' e = Neg(q)', 'z, y')}",
    "count from the input": loop("n, yes, x", "q = MatMul(p, w) on = Identity(go)"),
    "sequence of that length": loop(
        "n, yes, x", "f = Cast<to = 1>(i) q = Add(p, f) e = Neg(q) on = Identity(go)", "z, y"
    ),
    "until the data say": loop(", yes, x", GROW),
    "sequence until the data say": loop("many, yes, x", f"{GROW} e = Identity(t)", "z, y"),
    "both limits": f"{POSITIVE} {loop('n, c, x', GROW)}",
    "a growing state": loop("three, yes, x", "q = Concat<axis = 1>(p, x) on = Identity(go)"),
    "slices by the index": loop(
        "three, yes, x",
        "k = Unsqueeze(i, first) r = Slice(x, k, far, second) t = ReduceSum(r) "
        "q = Add(p, t) on = Identity(go)",
    ),
    "branch in a loop": loop(
        "n, yes, x",
        "s = ReduceSum<keepdims = 0>(p) c = Greater(s, zero) on = Identity(go) "
        + choice("a = Sub(p, two)", "b = MatMul(p, w)", "q"),
    ),
    "loop in a branch": f"{POSITIVE} {choice(loop('n, yes, x', GROW, 'a'), 'b = Neg(x)')}",
    "states that swap": """y, z = Loop(n, yes, x, x)
        <body = l (int64 i, bool go, float[] p, float[] r)
        => (bool on, float[] q, float[] t) { q = Identity(r) t = Add(p, r) on = Identity(go) }>""",
    "scan": f"{START} z, y = Scan(h, x) {SUMS.format('')}",
    "scan backwards along columns": "h = ReduceMax<keepdims = 0>(x, second) z, y = Scan(h, x) "
    + SUMS.format(
        "scan_input_axes = [1], scan_input_directions = [1], scan_output_axes = [-1], "
        "scan_output_directions = [1],"
    ),
}


def model_of(save, body, rows="3"):
    used = {
        name: array
        for name, array in CONSTANTS.items()
        if name in body.replace(",", " ").replace("(", " ").replace(")", " ").split()
    }
    return save(f"g (float[{rows}, 4] x, int64 n) => (y) {{ {body} }}", **used)


def expected(model, **feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options).run(None, feeds)


@pytest.mark.parametrize("engine", ["compiled", "imported"])
@pytest.mark.parametrize("rows", ["3", "rows"])
@pytest.mark.parametrize("name", GRAPHS)
def test_matches_onnx_runtime(server, save, name, rows, engine):
    model = model_of(save, GRAPHS[name], rows)
    runs = [
        (RNG.normal(mean, 1, (3 if rows == "3" else count, 4)).astype("f4"), np.array(n))
        for mean, n, count in [(1, 1, 3), (-1, 2, 5), (1, 7, 4), (-1, 50, 3)]
    ]
    for (x, n), found in zip(runs, server.run_each(model, runs, engine), strict=True):
        assert_match(found, expected(model, x=x, n=n), atol=1e-5)


def test_a_loop_that_never_runs_gives_its_states_and_empty_sequences(server, save):
    x = np.ones((3, 4), "f4")
    for n in (0, -2):
        assert_match(
            server.run(model_of(save, GRAPHS["count from the input"]), x, np.array(n)), [x]
        )
        [empty] = server.run(model_of(save, GRAPHS["sequence of that length"]), x, np.array(n))
        assert empty.shape == (0, 3, 4)


def test_a_long_sequence_is_filled_in_place(server, save):
    """Copying it in each iteration would take hours."""
    count, x = 1_000_000, np.zeros((3, 4), "f4")
    body = loop("n, yes, x", "q = Add(p, two) e = Identity(q) on = Identity(go)", "z, y")
    [found] = server.run(model_of(save, body), x, np.array(count))
    np.testing.assert_array_equal(found[:, 2, 3], 2 * np.arange(1, count + 1))


COUNTER = """h = Gather(x, none) z, y = Loop(many, yes, none, h)
    <body = l (int64 i, bool go, int64 k, float[] p) => (bool on, int64 next, float[] q) {
    r = Gather(x, k) m = MatMul(p, w) u = Add(m, r) q = Tanh(u) next = Add(k, one)
    on = Less(next, three) }>"""


@pytest.mark.parametrize("body", [GRAPHS["fixed count"], COUNTER], ids=["count", "counter"])
@pytest.mark.parametrize("target", ["pynq-z2", "pynq-z2-plus"])
def test_a_loop_of_known_length_is_one_job(ferrule, save, tmp_path, body, target):
    used = {name: CONSTANTS[name] for name in ("none", "one", "three", "many", "yes", "w")}
    model = save(f"g (float[3, 1, 4] x) => (y) {{ {body} }}", **used)
    x = RNG.normal(0, 1, (3 * 32, 1, 4)).astype("f4")
    np.save(tmp_path / "x.npy", x)
    options = "--target", target, "--calibrate", "x.npy"
    assert "in 1 job" in ferrule("compile", model, "-o", "a.frl", *options, cwd=tmp_path).stdout
    report = ferrule("run", "a.frl", "--input", "x.npy", "--output", ".", "--json", cwd=tmp_path)
    assert json.loads(report.stdout)["macs"] == {"accelerator": 3 * 16, "host": 0}
    exact = np.concatenate([expected(model, x=sample)[0] for sample in np.split(x, 32)])
    assert sqnr_db(np.load(tmp_path / "output_0.npy"), exact) > 25


def test_layers_around_a_branch_stay_on_the_accelerator(ferrule, save, tmp_path):
    branch = choice("a = Sin(x)", "b = Neg(x)", "z")
    body = f"x = MatMul(given, w) {POSITIVE} {branch} y = MatMul(z, w)"
    model = save(f"g (float[1, 4] given) => (y) {{ {body} }}", w=CONSTANTS["w"], zero=np.float32(0))
    np.save(tmp_path / "x.npy", RNG.normal(0, 1, (32, 4)).astype("f4"))
    options = "--target", "pynq-z2-plus", "--calibrate", "x.npy", "--min-sqnr", "20"
    assert "in 2 jobs" in ferrule("compile", model, "-o", "a.frl", *options, cwd=tmp_path).stdout
    assert "only a run can tell" in " ".join(ferrule("inspect", tmp_path / "a.frl").stdout.split())


def test_a_loops_length_is_known_after_a_job(ferrule, save, tmp_path):
    """The host finds the length before the job, and needs it only afterwards."""
    body = "h = MatMul(x, w) " + loop(
        "n, yes, h", "q = Neg(p) e = Neg(q) on = Identity(go)", "z, y"
    )
    model = model_of(save, body)
    x, n = RNG.normal(0, 1, (3, 4)).astype("f4"), np.array(5)
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "n.npy", n)
    options = "--target", "pynq-z2", "--calibrate", "x.npy", "--calibrate", "n.npy"
    assert "in 1 job" in ferrule("compile", model, "-o", "a.frl", *options, cwd=tmp_path).stdout
    ferrule("run", "a.frl", "--input", "x.npy", "--input", "n.npy", "--output", ".", cwd=tmp_path)
    assert sqnr_db(np.load(tmp_path / "output_0.npy"), expected(model, x=x, n=n)[0]) > 25


def test_a_branch_that_suits_no_run_is_left_out_with_a_warning(ferrule, server, save, tmp_path):
    model = model_of(save, f"{POSITIVE} {choice('a = Relu(x)', 'b = MatMul(w, x)')}")
    warning = ferrule("compile", model, "-o", tmp_path / "a.frl", "--target", "cpu").stderr
    assert "warning: at 'y', a run can't take the branch 'else'" in warning
    x = np.ones((3, 4), "f4")
    assert_match(server.run(model, x, np.array(0)), [x])
    with pytest.raises(RefusedError, match=r"can't take the branch 'else'.*\(MatMul\)"):
        server.run(model, -x, np.array(0))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (f"{POSITIVE} {choice('a = Relu(x)', 'b = Identity(s)')}", "one type and rank"),
        (loop("n, yes, x", "q = Concat<axis = 1>(p, x) on = Identity(go)"), "must be known"),
        (loop("n, yes, x", "q = Add(p, i) on = Identity(go)"), r"^node 'q' \(Add\)"),
        (choice("a = Relu(x)", "b = Neg(x)", condition="n"), "one bool"),
    ],
)
def test_refusals(server, save, body, message):
    with pytest.raises(RefusedError, match=message):
        server.graph(model_of(save, body))


def test_an_unknown_operator_counts_only_in_a_branch_that_may_run(server, save):
    branch = choice("a = Neg(x)", "b = RandomNormalLike(x)")
    model, x = model_of(save, f"c = Greater(n, one) {branch}"), np.ones((3, 4), "f4")
    assert_match(server.run(model, x, bindings={"n": np.array(2)}), [-x])
    with pytest.raises(RefusedError, match=r"aren't supported.*\n  RandomNormalLike"):
        server.graph(model)


def test_deep_nesting_is_refused(server, save):
    body = "y24 = Neg(x)"
    for k in reversed(range(24)):
        body = f"""y{k} = If(c) <then_branch = t () => (float[] y{k + 1}) {{ {body} }},
            else_branch = e () => (float[] z{k}) {{ z{k} = Abs(x) }}>"""
    with pytest.raises(RefusedError, match=r"nest more than 16 deep|more than 300000 nodes"):
        server.graph(model_of(save, f"{POSITIVE} {body} y = Identity(y0)"))


def test_the_published_voice_detector_compiles_as_it_is(server):
    model = zoo.package_file("silero-vad", "silero_vad/data/silero_vad.onnx")
    state = RNG.normal(0, 0.3, (2, 2, 128)).astype("f4")
    runs = [
        (RNG.normal(0, 0.1, (2, samples)).astype("f4"), state, np.array(rate))
        for rate, samples in [(16000, 576), (8000, 288)]
    ]
    for (audio, _, rate), found in zip(runs, server.run_each(model, runs), strict=True):
        assert_match(found, expected(model, input=audio, state=state, sr=rate), atol=1e-5)
