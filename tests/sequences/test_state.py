"""Tensors that stay on the device between runs."""

import json
import sys

import numpy as np
import onnx.parser
import pytest
import torch
from torch import nn

import ferrule as package
from tests.cli.models import sqnr_db
from tests.sequences import models
from tests.sequences.conftest import LONGEST_PAST
from tests.sequences.test_encoders import is_one_job
from tools import sequences

RUNS = LONGEST_PAST + 1
TEXT = models.steps(100, RUNS)


@pytest.fixture(scope="module")
def decoder(decoder_of):
    return decoder_of(models.gpt2_decoder, 32)


@pytest.fixture(scope="module")
def bundle(decoder):
    return decoder.compile()


@pytest.fixture(scope="module")
def logits(bundle):
    return package.load(bundle).run(*TEXT)[0]


def part(first, end):
    return [each[first:end] for each in TEXT]


def test_a_cache_is_no_port_and_its_step_is_one_job(decoder, bundle, logits):
    report = bundle.inspect()
    assert [port["name"] for port in report["inputs"]] == ["token", "position"]
    assert [port["name"] for port in report["outputs"]] == ["logits"]
    assert report["states"][0] == {"input": "past0", "output": "present0"}
    assert is_one_job(bundle)
    assert sqnr_db(logits, decoder.logits(TEXT[0])) > 22
    np.testing.assert_array_equal(package.load(bundle, "rtl").run(*TEXT)[0], logits)


def test_rotary_embeddings_and_grouped_queries(decoder_of):
    llama = decoder_of(models.llama_decoder, 16)
    compiled = llama.compile()
    assert is_one_job(compiled)
    assert sqnr_db(package.load(compiled).run(*TEXT)[0], llama.logits(TEXT[0])) > 20


@pytest.mark.parametrize("target", ["cpu", "pynq-z2"])
def test_other_targets_keep_it_too(decoder, target):
    [found] = package.load(decoder.compile(target)).run(*TEXT)
    assert sqnr_db(found, decoder.logits(TEXT[0])) > 18


@pytest.mark.parametrize(
    ("length", "dims"),
    [
        (torch.export.Dim("past", min=0, max=LONGEST_PAST), {}),
        (torch.export.Dim("past", min=2, max=LONGEST_PAST), {}),
        (torch.export.Dim.DYNAMIC, {"past_1_2": (0, LONGEST_PAST)}),
    ],
)
def test_an_exported_programs_caches_start_empty_and_have_one_length(decoder, length, dims):
    example = torch.tensor([[3]]), torch.tensor([[5]]), [torch.zeros(1, 2, 5, 32) for _ in range(4)]
    program = torch.export.export(
        sequences.DecodingStep(decoder.module),
        example,
        dynamic_shapes=(None, None, [{2: length}] * 4),
    )
    names = program.graph_signature
    pairs = zip(names.user_inputs[2:], names.user_outputs[1:], strict=True)
    options = {"state": [f"{past}={present}" for past, present in pairs], "dims": dims}
    expected = decoder.logits(TEXT[0])
    exact = package.compile(program, target="cpu", **options)
    assert sqnr_db(package.load(exact).run(*TEXT)[0], expected) > 90
    data = [models.steps(seed, RUNS) for seed in range(8)]
    compiled = package.compile(program, target="pynq-z2-plus", calibrate=data, **options)
    assert is_one_job(compiled)
    assert sqnr_db(package.load(compiled).run(*TEXT)[0], expected) > 22
    assert not any(
        "cat" in x["name"] for x in compiled.inspect()["layers"] if "attention" in x["operation"]
    )


def test_two_states_may_take_one_value():
    twins = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        twins (float[1] x, float[1] a, float[1] b) => (float[1] y, float[1] c, float[1] d) {
            y = Sum(x, a, b)  c = Neg(y)  d = Identity(c)
        }""")
    model = package.load(package.compile(twins, target="cpu", state=["a=c", "b=d"]))
    assert model.run(np.ones(5, "f4"))[0].tolist() == [1, -1, 3, -5, 11]


def test_it_starts_as_zeros_at_its_least(decoder):
    compiled = decoder.compile(least=LONGEST_PAST - 1)
    assert is_one_job(compiled)
    step = package.compile(decoder.path, target="cpu")
    zeros = [np.zeros((1, 2, LONGEST_PAST - 1, 32), "f4")] * 4
    expected = package.load(step).run(*part(0, 1), *zeros)[0]
    model = package.load(compiled)
    found = model.run(*part(0, 2))[0]
    assert sqnr_db(found[:1], expected) > 20
    model.reset()
    np.testing.assert_array_equal(model.run(*part(0, 2))[0], found)


@pytest.mark.parametrize("is_remote", [False, True])
def test_refusals_resets_and_neighbours(bundle, logits, serve, is_remote):
    server = serve() if is_remote else None
    place = {"device": server.address, "key_file": server.key} if server else {}
    model, neighbour = (package.load(bundle, **place) for _ in range(2))
    found = [model.run(*part(0, 5))[0]]
    neighbour.run(*models.steps(7, 9))
    with pytest.raises(package.InputError):
        model.run(np.int64([[models.WORDS]]), np.int64([[5]]))
    neighbour.reset()
    found.append(model.run(*part(5, RUNS))[0])
    np.testing.assert_array_equal(np.concatenate(found), logits)

    for _ in range(2):
        with pytest.raises(package.InputError, match="the state 'past0' is full"):
            model.run(*part(0, 1))
    model.reset()
    for each in (model, neighbour):
        np.testing.assert_array_equal(each.run(*TEXT)[0], logits)


@pytest.mark.parametrize("is_remote", [False, True])
def test_after_a_hang_runs_are_refused_until_a_reset(
    ferrule, build_dir, bundle, serve, tmp_path, is_remote
):
    script = """
import sys, numpy, ferrule
model = ferrule.load(sys.argv[1], sys.argv[2], key_file=sys.argv[3])
inputs = numpy.int64([[3]]), numpy.int64([[0]])
[first] = model.run(*inputs)
for _ in range(2):
    try:
        model.run(*inputs)
    except ferrule.DeviceError as error:
        print(type(error).__name__, "reset it" in str(error))
model.reset()
print(numpy.array_equal(model.run(*inputs)[0], first))
"""
    bundle.save(tmp_path / "step.frl")
    board = "--target", "pynq-z2-plus", "--hang-job", 2
    server = serve(board=board) if is_remote else None
    place = (server.address, server.key) if server else ("board", "")
    program = sys.executable, "-c", script, tmp_path / "step.frl", *place
    environment = {"PYTHONPATH": str(build_dir / "python")}
    printed = ferrule("virtual-board", *board, "--", *program, env=environment).stdout
    assert printed.split() == ["HangError", "False", "DeviceError", "True", "True"]


def test_the_command_line_resets_at_each_file_and_when_full(ferrule, decoder, tmp_path):
    for name in ("token", "position"):
        (tmp_path / name).mkdir()
    for seed, count in enumerate((5, 2 * RUNS, 7)):
        np.save(tmp_path / f"token/{seed}.npy", models.ids(seed, (count, 1)))
        np.save(tmp_path / f"position/{seed}.npy", np.arange(count)[:, None] % RUNS)

    def data(option):
        return option, "token=token", option, "position=position"

    states = [word for i in range(4) for word in ("--state", f"past{i}=present{i}")]
    length = "--dim", f"past=0..{LONGEST_PAST}"
    options = "--target", "pynq-z2-plus", *length, *states, *data("--calibrate")
    ferrule("compile", decoder.path, "-o", "step.frl", *options, cwd=tmp_path)
    options = *data("--data"), "--reference", decoder.path, *length, "--json"
    report = json.loads(ferrule("eval", "step.frl", *options, cwd=tmp_path).stdout)
    assert report["samples"] == 12 + 2 * RUNS
    assert report["sqnr_db"] > 22

    # The last file gives what it would on its own.
    for folder in ("token", "position"):
        (tmp_path / folder / "1.npy").unlink()
    ferrule("run", "step.frl", *data("--input"), "--output", "both", cwd=tmp_path)
    alone = package.load(tmp_path / "step.frl").run(*models.steps(2, 7))[0]
    np.testing.assert_array_equal(np.load(tmp_path / "both/output_0.npy")[5:], alone)


def test_evaluate_carries_the_state_through_a_long_sequence(tmp_path):
    module = models.seeded(lambda: models.Recurrent(nn.GRUCell))
    path = tmp_path / "step.onnx"
    state = module.export(path)
    data = [models.normal(seed, (70, 20)) for seed in range(2)]
    compiled = package.compile(path, target="pynq-z2-plus", state=state, calibrate=data)
    exact = package.compile(path, target="cpu", state=state)
    found, expected = (
        np.concatenate([package.load(each).run(frames)[0] for frames in data])
        for each in (compiled, exact)
    )
    report = package.evaluate(compiled, data, reference=path)
    assert report.sqnr_db == pytest.approx(sqnr_db(found, expected), abs=1e-3)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (["past0"], "as IN=OUT"),
        (["token=present0"], "same type and shape"),
        (["past0=present0", "past1=present0"], "another --state"),
    ],
)
def test_a_wrong_state_is_refused(decoder, state, message):
    with pytest.raises(package.InputError, match=message):
        package.compile(decoder.path, target="cpu", state=state)


@pytest.mark.parametrize("kind", [nn.LSTMCell, nn.GRUCell, nn.LSTM, nn.GRU])
def test_a_recurrent_step_is_one_job(kind, tmp_path):
    module = models.seeded(lambda: models.Recurrent(kind))
    state = module.export(tmp_path / "step.onnx")
    data = [models.normal(seed, (20, 20)) for seed in range(4)]
    compiled = package.compile(
        tmp_path / "step.onnx", target="pynq-z2-plus", state=state, calibrate=data
    )
    assert is_one_job(compiled)

    frames, states, expected = models.normal(9, (20, 20)), module.start, []
    with torch.no_grad():
        for frame in torch.from_numpy(frames).split(1):
            y, *states = module(frame, states)
            expected.append(y.numpy())
    [found] = package.load(compiled).run(frames)
    assert sqnr_db(found, np.concatenate(expected)) > 28
    np.testing.assert_array_equal(package.load(compiled, "rtl").run(frames)[0], found)
