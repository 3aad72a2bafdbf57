"""Whole TFLite files through the command line: ports, photos, states, refusals and limits."""

import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

import ferrule as package
from tests.support.model_server import RefusedError, assert_match
from tests.tflite import files, float_cases, quantized_cases
from tests.tflite.files import Graph, built
from tests.tflite.float_cases import ints
from tests.tflite.quantized_cases import Quantized


@pytest.fixture
def write(tmp_path):
    def write(graph, name="m.tflite"):
        (tmp_path / name).write_bytes(graph if isinstance(graph, bytes) else graph.packed())
        return tmp_path / name

    return write


@pytest.fixture
def compile_to(ferrule, write, tmp_path):
    def compile_to(graph, *options, status=0):
        bundle = tmp_path / "m.frl"
        result = ferrule("compile", write(graph), "-o", bundle, *options, status=status)
        return bundle if status == 0 else result.stderr

    return compile_to


def classifier(scheme):
    q = Quantized(scheme)
    x = q.op("RESHAPE", q.conv(q.given(1, 8, 8, 3), 3), ints(1, -1), out=q.result())
    scores = q.dense(x, 8 * 8 * 8)
    return q.gives(q.op("SOFTMAX", scores, out=q.fraction(256, -128), options="Softmax", beta=3))


@pytest.mark.parametrize("scheme", ["int8", "uint8"])
def test_a_quantized_classifier_takes_photos(ferrule, compile_to, tmp_path, scheme):
    graph, offset = classifier(scheme), 128 * (scheme == "int8")
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 3), "u1")
    Image.fromarray(pixels).save(tmp_path / "a.png")
    given = (pixels[None].astype(int) - offset).astype(scheme)
    [[expected]] = files.invoke(files.interpreter(graph.packed()), [given])

    bundle = compile_to(graph, "--resize", 8)
    ferrule("run", bundle, "--input", tmp_path / "a.png", "--output", tmp_path)
    found = np.load(tmp_path / "output_0.npy")
    assert (found.dtype, found.shape) == (scheme, (1, 12))
    assert abs(found[0] - expected.astype(int)).max() <= 4
    with package.load(bundle) as model:
        best = model.submit_frame(pixels, "rgb").result()[0]
    assert best.class_index == expected.argmax()
    assert best.score == (int(found.max()) + offset) / 256


def test_options_that_a_quantized_file_cannot_follow(compile_to, tmp_path):
    message = compile_to(classifier("int8"), "--resize", 8, "--mean", 0.5, status=2)
    assert "takes each pixel less 128" in message
    message = compile_to(classifier("int8"), "--resize", 8, "--detect", "yolov8", status=2)
    assert "export it with float outputs" in message
    np.save(tmp_path / "x.npy", np.zeros((1, 8, 8, 3), "i1"))
    message = compile_to(classifier("int8"), "--calibrate", tmp_path / "x.npy", status=2)
    assert "is quantized already" in message


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 3, 1)], ids=["TF 1", "TF 2"])
def test_a_detectors_boxes_are_in_the_photos_pixels(compile_to, order):
    g = Graph()
    rows = g.op("RESHAPE", g.input(1, 8, 10, 3), ints(1, 40, 6))
    scores = g.op("SLICE", rows, ints(0, 0, 2), ints(1, 40, 4))
    outputs = float_cases.ssd(g, rows, scores)
    pixels = np.random.default_rng(0).integers(0, 256, (8, 10, 3), "u1")
    reference = files.interpreter(g.gives(outputs).packed())
    [boxes], [classes], [scores], _ = files.invoke(reference, [pixels[None] / np.float32(255)])

    g.gives([outputs[k] for k in order])
    with package.load(
        compile_to(g, "--target", "cpu", "--resize", "8x10", "--detect", "boxes")
    ) as model:
        found = model.submit_frame(pixels, "rgb").result()
    assert len(found) > 3
    np.testing.assert_allclose(
        [(d.top / 8, d.left / 10, d.bottom / 8, d.right / 10) for d in found],
        boxes[: len(found)].clip(0, 1),
        atol=1e-5,
    )
    assert [d.class_index for d in found] == list(classes[: len(found)])


def test_a_float16_file_is_calibrated_into_one_job(ferrule, compile_to, tmp_path):
    g = Graph()
    x = g.input(1, 12, 12, 3)
    for inputs in (3, 8):
        weights = g.op("DEQUANTIZE", np.float16(float_cases.normal(8, 3, 3, inputs)), out="f4")
        options = {"strideH": 1, "strideW": 1, "fusedActivationFunction": files.RELU}
        x = g.op("CONV_2D", x, weights, np.zeros(8, "f4"), options="Conv2D", **options)
    np.save(tmp_path / "x.npy", float_cases.normal(32, 12, 12, 3))
    bundle = compile_to(g.gives(x), "--calibrate", tmp_path / "x.npy")
    command = "eval", bundle, "--data", tmp_path / "x.npy", "--reference", tmp_path / "m.tflite"
    assert json.loads(ferrule(*command, "--json").stdout)["sqnr_db"] > 30
    assert "in 1 job" in ferrule("inspect", bundle).stdout


@pytest.mark.parametrize("carries", [False, True])
def test_an_lstm_keeps_its_state_if_asked(compile_to, carries):
    graph = built(float_cases.lstm)
    reference = files.interpreter(graph.packed())
    bundle = compile_to(graph, "--target", "cpu", *(["--state", "lstm"] if carries else []))
    with package.load(bundle) as model:
        for seed in range(3):
            inputs = files.random_inputs(reference, seed)
            if not carries:
                reference.reset_all_variables()
            assert_match(model.run(*inputs), files.invoke(reference, inputs), atol=1e-5)


def test_a_quantized_lstm_has_its_products_on_the_accelerator(ferrule, compile_to):
    bundle = compile_to(built(quantized_cases.lstm, Quantized("int8")), "--target", "pynq-z2-plus")
    assert json.loads(ferrule("inspect", bundle, "--json").stdout)["macs"]["host"] == 0


def test_an_open_axis_has_the_files_size_unless_told(ferrule, compile_to):
    g = Graph()
    g.gives(g.op("NEG", g.input(1, 4, shapeSignature=[-1, 4], name="x")))
    for options, shape in [
        ((), "[1, 4]"),
        (("--shape", "x=5,4"), "[5, 4]"),
        (("--dim", "x_0=1..9"), "x_0"),
    ]:
        assert shape in ferrule("inspect", compile_to(g, "--target", "cpu", *options)).stdout


def test_a_file_is_known_by_its_contents(ferrule, write, tmp_path):
    for name in ("M.TFLITE", "model.lite", "model"):
        ferrule("compile", write(classifier("int8"), name), "-o", tmp_path / "m.frl")


def test_all_unknown_operators_are_named(compile_to):
    g = Graph()
    x = g.op("FlexErf", g.op("HASHTABLE_SIZE", g.input(3)), custom=b"")
    message = compile_to(g.gives(g.op("edgetpu-custom-op", x, custom=b"")), status=2)
    for name in ("HASHTABLE_SIZE", "FlexErf", "edgetpu-custom-op"):
        assert name in message


def test_damage_is_refused_and_never_crashes(server, write):
    whole = classifier("int8").packed()
    for size in (0, 7, 8, 100, len(whole) // 2, len(whole) - 40):
        with pytest.raises(RefusedError, match="TFLite"):
            server.graph(write(whole[:size]))
    whole, random, refused = built(float_cases.loop).packed(), np.random.default_rng(0), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.integers(256)
        try:
            server.graph(write(bytes(damaged)))
        except RefusedError:
            refused += 1
    assert refused > 50


def calling(g, callee, x):
    return g.op(
        "IF",
        np.array([True]),
        x,
        out="f4",
        options="If",
        thenSubgraphIndex=callee,
        elseSubgraphIndex=callee,
    )


def calls_itself(g):
    return calling(g, 0, g.input(2))


def calls_double(g):
    """Thirty graphs that each call the next twice."""
    graphs = [g, *(Graph(g) for _ in range(30))]
    for each in graphs[:-1]:
        each.gives(calling(each, each.number + 1, calling(each, each.number + 1, each.input(2))))
    graphs[-1].gives(graphs[-1].input(2))
    return g.own.outputs


def is_huge_and_sparse(g):
    dense = schema.DimensionMetadataT(format=0, denseSize=1 << 15)
    sparsity = schema.SparsityParametersT(traversalOrder=[0, 1], dimMetadata=[dense, dense])
    weights = g.tensor("f4", [1 << 15] * 2, data=np.ones(1, "f4"), sparsity=sparsity)
    return g.op("ADD", g.input(1), g.op("DENSIFY", weights))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (calls_itself, "nest more than 32 deep"),
        (calls_double, "more than 300000 nodes"),
        (is_huge_and_sparse, "more than 256 MiB and 16 times"),
        (lambda g: g.op("NEG", g.tensor("f4", [3])), "nothing gives tensor 0"),
        (lambda g: g.op("NEG", g.tensor("f4", [3], data=np.ones(2, "f4"))), "8 bytes"),
        (
            lambda g: g.op("ADD", g.input(1, 2, shapeSignature=[1, -1]), np.ones(5, "f4")),
            "leaves axis 1 of 'g0/t0' open",
        ),
        (lambda g: g.op("NEG", g.input(*[1] * 99)), "at most 32 dimensions"),
    ],
)
def test_refusals_and_limits(server, write, build, message):
    with pytest.raises(RefusedError, match=message):
        server.graph(write(built(build)))
