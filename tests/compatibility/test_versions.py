"""What each released version stored and said, in the folders beside this file, still works.

record.py made them. They are never changed.
"""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests.board.conftest import native  # noqa: F401
from tests.cli import models
from tests.compatibility import wire
from tests.rpc.conftest import impostor, launch, serve, spawn  # noqa: F401

HERE = Path(__file__).parent
pytestmark = pytest.mark.parametrize("stored", [HERE / "v1"], ids=lambda path: path.name)


def holds(found, stored):
    """Later versions may add members to objects."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], stored[key]) for key in stored)
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


@pytest.mark.parametrize("device", ["sim", "rtl"])
def test_a_bundle_gives_the_same_outputs(ferrule, stored, device, tmp_path):
    run = "run", stored / "model.frl", "--input", stored / "input.npy", "--device", device
    report = ferrule(*run, "--output", tmp_path).stdout
    scores = np.load(tmp_path / "output_0.npy")
    np.testing.assert_array_equal(scores, np.load(stored / "output_0.npy"), strict=True)
    assert models.CLASSES[scores.argmax()] in report


def test_a_bundle_opens_whole(ferrule, stored):
    found = json.loads(ferrule("inspect", stored / "model.frl", "--json").stdout)
    assert holds(found, json.loads((stored / "inspect.json").read_text()))


def test_a_target_file_means_the_same_hardware(ferrule, stored, tmp_path):
    model, bundle = models.classifier(tmp_path / "model.onnx"), tmp_path / "model.frl"
    options = "--target", stored / "target.toml", "--calibrate", stored / "input.npy"
    ferrule("compile", model, "-o", bundle, *options)
    found = json.loads(ferrule("inspect", bundle, "--json").stdout)
    fields = tomllib.loads((stored / "target.toml").read_text())
    assert fields.pop("host") in found["hosts"]
    assert holds(found["accelerator"], fields)


def test_a_client_understands_a_servers_answers(ferrule, impostor, stored, tmp_path):  # noqa: F811
    key = tmp_path / "key"
    key.write_text("0123456789abcdef")
    address, _ = impostor((stored / "answers.bin").read_bytes(), "-nocert", *wire.shared_key(key))
    # The outputs are the recorded ones, whatever the inputs.
    np.save(tmp_path / "zeros.npy", 0 * np.load(stored / "input.npy"))
    run = "run", stored / "model.frl", "--input", tmp_path / "zeros.npy", "--output", tmp_path
    ferrule(*run, "--profile", tmp_path / "trace.json", "--device", address, "--key-file", key)
    assert (tmp_path / "output_0.npy").read_bytes() == (stored / "output_0.npy").read_bytes()


def test_a_server_answers_a_client_as_it_did(serve, spawn, stored):  # noqa: F811
    greeting, requests = wire.split((stored / "requests.bin").read_bytes())
    expected_greeting, answers = wire.split((stored / "answers.bin").read_bytes())
    server = serve("--timeout", 3600)
    client = spawn(*wire.client_command(server.address, server.key), **wire.PIPES)
    wire.say(client, greeting)
    assert client.stdout.read(wire.GREETING_BYTES) == expected_greeting

    payloads = {}
    for request, expected in zip(requests, answers, strict=True):
        wire.say(client, request.whole)
        answer = wire.read_frame(client.stdout)
        assert answer.kind == expected.kind
        payloads[answer.kind] = answer.payload
    # A profile follows the scores.
    assert payloads[wire.OUTPUTS].startswith(np.load(stored / "output_0.npy").tobytes())
