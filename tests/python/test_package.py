"""Compiling, running and measuring from Python, against the command line and ONNX Runtime."""

import json
import pickle
import signal
import threading
import time

import numpy as np
import onnx
import pytest
import torch

import ferrule
from tests.cli import models


@pytest.fixture
def command_line(request):
    return request.getfixturevalue("ferrule")


def file_of(bundle):
    return pickle.dumps(bundle)


def test_it_makes_the_command_lines_bundle(command_line, model, images, bundle, tmp_path):
    np.save(tmp_path / "x.npy", images)
    command_line("compile", model, "-o", tmp_path / "a.frl", "--calibrate", tmp_path / "x.npy")
    bundle.save(tmp_path / "b.frl")
    assert (tmp_path / "a.frl").read_bytes() == (tmp_path / "b.frl").read_bytes()
    assert bundle.inspect() == json.loads(
        command_line("inspect", tmp_path / "a.frl", "--json").stdout
    )
    assert "in 1 job" in str(bundle)
    assert command_line("--version").stdout == f"ferrule {ferrule.__version__}\n"


def reusing_one_buffer(images):
    buffer = np.empty_like(images[:1])
    for image in images:
        buffer[0] = image
        yield buffer


FORMS = {
    "a list of samples": lambda x: [image[None] for image in x],
    "without the batch axis": iter,
    "uneven batches": lambda x: (x[:3], x[3:]),
    "tuples": lambda x: ((image[None],) for image in x),
    "a tensor": torch.from_numpy,
    "a data loader": lambda x: torch.utils.data.DataLoader(torch.from_numpy(x), batch_size=8),
    "big-endian float64 in Fortran order": lambda x: np.asfortranarray(x.astype(">f8")),
    "one buffer": reusing_one_buffer,
}


@pytest.mark.parametrize("form", FORMS)
def test_data_is_any_iterable_of_arrays(model, images, bundle, form):
    assert file_of(ferrule.compile(model, calibrate=FORMS[form](images))) == file_of(bundle)
    labels = ferrule.load(bundle).run(images)[0].argmax(1)
    assert ferrule.evaluate(bundle, FORMS[form](images), truth=labels).top1 == 1


def test_a_model_proto_and_saved_ranges(model, bundle, tmp_path):
    bundle.save_ranges(tmp_path / "ranges.json")
    again = ferrule.compile(onnx.load(model), ranges=tmp_path / "ranges.json")
    assert file_of(again) == file_of(bundle)


def test_it_runs_alike_on_both_simulators(model, images, bundle, tmp_path):
    bundle.save(tmp_path / "a.frl")
    [logits] = ferrule.load(tmp_path / "a.frl").run(images[:3])
    assert models.sqnr_db(logits, models.classify(model, images[:3])) > 25
    tensor = torch.from_numpy(images[:3]).requires_grad_()
    np.testing.assert_array_equal(ferrule.load(bundle, "rtl").run(tensor)[0], logits, strict=True)


class Mixed(torch.nn.Module):
    def forward(self, x, k):
        return x * 2, (k + 1).sum(), x > 0


def test_an_exported_program_keeps_its_types_and_open_dimensions():
    inputs = torch.randn(4, 3).bfloat16(), torch.arange(5)
    program = torch.export.export(
        Mixed(), inputs, dynamic_shapes=({0: torch.export.Dim("n")}, None)
    )
    loaded = ferrule.load(ferrule.compile(program, target="cpu"))
    x = torch.randn(3, 7).bfloat16().T
    doubled, total, positive = loaded.run(x, np.arange(5))
    np.testing.assert_array_equal(doubled, (x * 2).float().numpy(), strict=True)
    np.testing.assert_array_equal(total, np.array(15), strict=True)
    np.testing.assert_array_equal(positive, (x > 0).numpy(), strict=True)
    loaded.run(x * 0, np.arange(5))
    assert doubled.any()


def test_the_other_options(tmp_path, images):
    model = models.classifier(tmp_path / "m.onnx", side="side")
    pixels = (images.transpose(0, 2, 3, 1) * 40 + 128).clip(0, 255).astype(np.uint8)
    report = ferrule.compile(
        model,
        target="small",
        hosts="cortex-a53",
        shapes={"image": (1, 3, 16, 16)},
        calibrate=pixels,
        camera=([0.5], [0.25]),
        keep_float="head",
        labels=models.CLASSES,
    ).inspect()
    assert report["inputs"] == [{"name": "image", "dtype": "uint8", "shape": [1, 16, 16, 3]}]
    found = [report[name] for name in ("target", "hosts", "float_layers", "labels")]
    assert found == ["small", ["cortex-a53"], ["head"], models.CLASSES]

    fixed = models.classifier(tmp_path / "fixed.onnx")
    camera = ferrule.compile(fixed, calibrate=pixels, camera=([0.5], [0.25]))
    assert 25 < ferrule.evaluate(camera, pixels, reference=fixed).sqnr_db < 80

    sums = models.arithmetic(tmp_path / "sums.onnx", ["n"])
    loaded = ferrule.load(ferrule.compile(sums, target="cpu", dims={"n": (2, 3)}))
    with pytest.raises(ferrule.InputError, match="n"):
        loaded.run(np.ones(4), np.ones(4))
    bound = ferrule.compile(sums, target="cpu", bind={"b": np.float32([1, 2])})
    assert ferrule.load(bound).run(np.float32([5, 5]))[1].tolist() == [5, 10]


def test_evaluation_matches_numpy(model, images, bundle):
    [logits], expected = ferrule.load(bundle).run(images), models.classify(model, images)
    labels = np.arange(len(images)) % len(models.CLASSES)
    found = ferrule.evaluate(bundle, images, truth=labels, reference=model)
    assert found == ferrule.Evaluation(
        len(images),
        pytest.approx(np.mean(logits.argmax(1) == labels)),
        pytest.approx(np.mean(expected.argmax(1) == labels)),
        pytest.approx(np.mean(logits.argmax(1) == expected.argmax(1))),
        pytest.approx(models.sqnr_db(logits, expected), abs=0.01),
        cycles=None,
    )
    errors = {error.name: error for error in ferrule.layer_errors(bundle, model, images)}
    assert errors["head"].sqnr_db == pytest.approx(found.sqnr_db, abs=0.01)


def test_a_profile(bundle, images, tmp_path):
    profile = ferrule.profile(bundle, images[:1], device="rtl")
    assert profile.cycles == ferrule.evaluate(bundle, images[:1], truth=[0], device="rtl").cycles
    assert profile.layers[0]["name"] == "stem"
    assert 0 < profile.layers[0]["cycles"] < profile.cycles
    profile.save_trace(tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    profile.save_html(tmp_path / "page.html")
    assert "<svg" in (tmp_path / "page.html").read_text()


def test_errors_carry_the_command_lines_messages(command_line, model, tmp_path):
    with pytest.raises(ferrule.InputError) as caught:
        ferrule.compile(model)
    printed = command_line("compile", model, "-o", tmp_path / "a.frl", status=2).stderr
    assert printed.endswith(f"ferrule: error: {caught.value}\n")


def test_refusals(model, images, bundle):
    def failing():
        yield images[0]
        raise KeyError("the user's own")

    for error, words, action in [
        (ValueError, "wrong shape", lambda: ferrule.load(bundle).run(images[:, :2])),
        (ValueError, "takes 1 input", lambda: ferrule.load(bundle).run()),
        (ValueError, "array of numbers", lambda: ferrule.load(bundle).run("cat.jpg")),
        (ValueError, "unknown device", lambda: ferrule.load(bundle, "gpu")),
        (ValueError, "absent.frl", lambda: ferrule.load("absent.frl")),
        (ValueError, "torch.export.export first", lambda: ferrule.compile(Mixed())),
        (ValueError, "at least one sample", lambda: ferrule.compile(model, calibrate=iter([]))),
        (ValueError, "load any files", lambda: ferrule.compile(model, calibrate="photos")),
        (ValueError, "2 labels", lambda: ferrule.evaluate(bundle, images, truth=[1, 2])),
        (
            ValueError,
            "holds 1 samples",
            lambda: ferrule.evaluate(bundle, images[:1], truth=[1, 2]),
        ),
        (ValueError, "no class 7", lambda: ferrule.evaluate(bundle, images[:1], truth=[7])),
        (ValueError, "class index", lambda: ferrule.evaluate(bundle, images[:1], truth=["hen"])),
        (ValueError, "list of names", lambda: ferrule.compile(model, labels="names.txt")),
        (ValueError, "cannot write", lambda: bundle.save_ranges("absent/ranges.json")),
        (ValueError, "nothing to measure", lambda: ferrule.evaluate(bundle, images)),
        (KeyError, "user's own", lambda: ferrule.compile(model, calibrate=failing())),
        (ferrule.DeviceError, "Zynq", lambda: ferrule.load(bundle, "board")),
    ]:
        with pytest.raises(error, match=words):
            action()


def test_other_threads_run_meanwhile(bundle, images):
    loaded, ticks = ferrule.load(bundle, "rtl"), 0
    worker = threading.Thread(target=loaded.run, args=[images])
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        ticks += 1
    assert ticks > 10


# Uninterrupted, the work would end without printing.
INTERRUPTED = """
import sys
import numpy as np
import ferrule
from tests.cli import models

model = models.classifier(sys.argv[1], side=1000)
image = np.random.default_rng(0).random((1, 3, 1000, 1000), "f4")
rtl = ferrule.load(ferrule.compile(model, calibrate=image), "rtl")
for work in (lambda: ferrule.compile(model, calibrate=[image] * 10_000), lambda: rtl.run(image)):
    try:
        print("working", flush=True)
        work()
    except KeyboardInterrupt:
        print("interrupted", flush=True)
"""


def test_ctrl_c_stops_calibration_and_a_job_on_the_rtl(start_python, tmp_path):
    with start_python(INTERRUPTED, tmp_path / "large.onnx") as process:
        for _ in range(2):
            assert process.stdout.readline() == "working\n"
            time.sleep(1.5)
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline() == "interrupted\n"
    assert process.returncode == 0
