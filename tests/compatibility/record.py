"""python -m tests.compatibility.record FOLDER

Makes the fixtures of a new format version with the present build. Never remake an older one's.
"""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.cli import models
from tests.compatibility import wire

ROOT = Path(__file__).parents[2]
FERRULE = ROOT / "build/bin/ferrule"


def compile_and_run(folder, scratch):
    shutil.copy(ROOT / "hw/targets/pynq-z2.toml", folder / "target.toml")
    np.save(scratch / "calibration.npy", models.images(32, seed=2))
    np.save(folder / "input.npy", models.images(1, seed=3))
    (scratch / "labels.txt").write_text("\n".join(models.CLASSES))
    options = ["--target", folder / "target.toml", "--labels", scratch / "labels.txt"]
    options += ["--calibrate", scratch / "calibration.npy", "--resize", "16", "--mean", "0.5"]
    options += ["--host", "x86-64", "--host", "cortex-a9", "--host", "cortex-a53"]
    model, bundle = models.classifier(scratch / "model.onnx"), folder / "model.frl"
    subprocess.run([FERRULE, "compile", model, "-o", bundle, *options], check=True)
    run = FERRULE, "run", bundle, "--input", folder / "input.npy"
    subprocess.run([*run, "--output", folder], check=True)
    with (folder / "inspect.json").open("w") as report:
        subprocess.run([FERRULE, "inspect", bundle, "--json"], stdout=report, check=True)
    return *run, "--profile", scratch / "profile.json"


def record_exchange(folder, run, key):
    """Stands between a client and a server that waits too long to ping."""
    serve = FERRULE, "serve", "--listen", "127.0.0.1:0", "--key-file", key, "--timeout", "3600"
    server = subprocess.Popen(serve, stdout=subprocess.PIPE, text=True)
    far = subprocess.Popen(
        wire.client_command(server.stdout.readline().split()[-1], key), **wire.PIPES
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = f"127.0.0.1:{free.getsockname()[1]}"
    door = "openssl", "s_server", "-quiet", "-nocert", "-naccept", "1", "-accept", place
    near = subprocess.Popen([*door, *wire.shared_key(key)], **wire.PIPES)
    time.sleep(1)
    client = subprocess.Popen([*run, "--device", f"tcp://{place}", "--key-file", key])

    requests = [near.stdout.read(wire.GREETING_BYTES)]
    answers = [far.stdout.read(wire.GREETING_BYTES)]
    wire.say(far, requests[0])
    wire.say(near, answers[0])
    while request := wire.read_frame(near.stdout):
        requests.append(request.whole)
        wire.say(far, requests[-1])
        answers.append(wire.read_frame(far.stdout).whole)
        wire.say(near, answers[-1])
    server.terminate()
    assert client.wait() == 0
    (folder / "requests.bin").write_bytes(b"".join(requests))
    (folder / "answers.bin").write_bytes(b"".join(answers))


if __name__ == "__main__":
    fixtures = Path(sys.argv[1])
    fixtures.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        command = compile_and_run(fixtures, Path(temporary))
        record_exchange(fixtures, command, Path(temporary, "key"))
