"""Each tutorial's commands, as they stand on its page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from tools import examples

pytestmark = pytest.mark.slow

# What each must print, in this order.
EXPECTED = {
    "ci": ["agreement   100", "status 1"],
    "deploy": ["espresso", "checks passed on tcp://", "espresso", "cycles"],
    "detect": [
        "bound by the",
        " cup ",
        "mAP against the reference",
        "png holds",
        "cup",
        "holds cat",
    ],
    "embed": ["\nespresso\n"],
    "generate": ["in 1 job", "Thank you very much\n", "The United States of America is "],
    "listen": ["speech starts", "speech ends"],
    "matmul": [" cycles\n", "status 2"],
    "quantization": ["own SQNR", "drops most", "own SQNR", "kept in float  fc"],
    "sizing": ["lanes=32", "lanes=8", "lanes = 16", "wrote mine.html", "pynq-z2.tcl"],
}


def commands_of(name):
    page = (examples.TUTORIALS / f"{name}.md").read_text()
    return "".join(re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))


def test_none_is_left_out():
    assert {path.stem for path in examples.TUTORIALS.glob("*.md")} == {"README", *EXPECTED}


@pytest.mark.parametrize("name", EXPECTED)
def test_it_runs(name, build_dir, tmp_path):
    examples.write_examples(tmp_path)
    programs = [build_dir / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {
        "CHECKOUT": str(examples.TUTORIALS.parent),
        "PATH": os.pathsep.join(map(str, programs)),
        "PYTHONPATH": str(build_dir / "python"),
        "FERRULE_DEVICE": "",
    }
    command = ["bash", "-euo", "pipefail", "-c", commands_of(name)]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert re.search(".*".join(map(re.escape, EXPECTED[name])), printed, re.DOTALL), printed
    if name == "detect":
        assert float(re.search(r"mAP against the reference +([\d.]+)%", printed)[1]) > 50
        with (
            Image.open(tmp_path / "boxes.png") as drawn,
            Image.open(tmp_path / "coffee.png") as photo,
        ):
            assert drawn.size == photo.size
            assert 0.01 < (np.asarray(drawn) != np.asarray(photo)).any(-1).mean() < 0.2
    if name == "sizing":
        with Image.open(tmp_path / "designs.png") as plot:
            assert len(plot.getcolors(1 << 24)) > 10


def test_the_workflow_has_the_tutorials_commands():
    workflow = yaml.safe_load((examples.TUTORIALS / "workflow.yml").read_text())
    lines = [step.get("run", "") for step in workflow["jobs"]["simulate"]["steps"]]
    checks = [line for line in lines if line.startswith("ferrule ")]
    assert checks == commands_of("ci").splitlines()[:3]
