"""Norms and attention in one job, against PyTorch."""

import functools

import numpy as np
import pytest
import torch
from torch import nn

import ferrule as package
from tests.cli.models import sqnr_db
from tests.sequences import models
from tools import sequences

LONGEST = 40


def is_one_job(bundle):
    report = bundle.inspect()
    jobs = [step for step in report["steps"] if step["kind"] == "job"]
    return len(jobs) == 1 and report["macs"]["host"] == 0


def expected(module, *inputs):
    with torch.no_grad():
        return module(*map(torch.from_numpy, inputs)).numpy()


def sentence(seed, length, padding=0):
    return models.ids(seed, (1, length)), np.int64([np.arange(length) < length - padding])


@pytest.mark.parametrize("make", [models.bert, models.llama, models.mpnet])
def test_one_bundle_serves_every_length(make, tmp_path):
    module = sequences.TextEncoder(models.seeded(make))
    module.export(tmp_path / "model.onnx")
    options = {"dims": {"seq": (1, LONGEST)}}
    data = [sentence(seed, 10 + 2 * seed, seed % 3) for seed in range(16)]
    data += [sentence(seed, 1) for seed in range(32)]
    bundle = package.compile(
        tmp_path / "model.onnx", target="pynq-z2-plus", calibrate=data, **options
    )
    assert is_one_job(bundle)

    bundle.save_ranges(tmp_path / "ranges.json")
    on_cpu = package.compile(
        tmp_path / "model.onnx", target="cpu", ranges=tmp_path / "ranges.json", **options
    )
    simulator, *others = package.load(bundle), package.load(bundle, "rtl"), package.load(on_cpu)
    for length, padding in ((LONGEST, 0), (1, 0), (17, 5)):
        inputs = sentence(100, length, padding)
        [found] = simulator.run(*inputs)
        assert sqnr_db(found, expected(module, *inputs)) > 20, length
        for other in others:
            np.testing.assert_array_equal(other.run(*inputs)[0], found)

    short, long = (package.profile(bundle, *sentence(0, n), device="rtl") for n in (8, LONGEST))
    assert short.cycles < 0.7 * long.cycles
    assert long.report["estimated_cycles"] == pytest.approx(long.cycles, rel=0.05)
    with pytest.raises(package.InputError, match="seq"):
        simulator.run(*sentence(0, LONGEST + 1))


def test_a_fixed_batch_of_two_with_an_open_length_is_one_job():
    module = sequences.TextEncoder(models.seeded(models.bert))

    def pair(seed, length):
        return models.ids(seed, (2, length)), np.ones((2, length), np.int64)

    length = {1: torch.export.Dim("seq", max=LONGEST)}
    program = torch.export.export(
        module, tuple(map(torch.from_numpy, pair(0, 9))), dynamic_shapes=(length, length)
    )
    data = [pair(seed, 5 + 4 * seed) for seed in range(8)]
    bundle = package.compile(program, target="pynq-z2-plus", calibrate=data)
    assert is_one_job(bundle)
    inputs = pair(100, 17)
    assert sqnr_db(package.load(bundle).run(*inputs)[0], expected(module, *inputs)) > 20


@pytest.mark.filterwarnings("ignore::ferrule.CompileWarning")
def test_a_product_of_two_bounded_lengths_falls_back_to_the_host():
    layer = models.seeded(lambda: nn.Linear(16, 16))
    module = nn.Sequential(layer, Function(lambda x: (x @ x.mT).tanh() @ x))
    length = {1: torch.export.Dim("seq", max=LONGEST)}
    program = torch.export.export(module, (torch.zeros(1, 9, 16),), dynamic_shapes=(length,))
    data = [models.normal(seed, (1, 20, 16)) for seed in range(8)]
    bundle = package.compile(program, target="pynq-z2-plus", calibrate=data)
    x = models.normal(9, (1, 12, 16))
    assert sqnr_db(package.load(bundle).run(x)[0], expected(module, x)) > 18


def test_ranges_from_the_cpu_target_suit_the_first_presets(tmp_path):
    module = models.seeded(FIXED["layer_norm"])
    program = torch.export.export(module, (torch.zeros(module.shape),))
    x = models.normal(0, (8, *module.shape[1:]))
    package.compile(program, target="cpu", calibrate=x).save_ranges(tmp_path / "ranges.json")
    bundle = package.compile(program, target="pynq-z2", ranges=tmp_path / "ranges.json")
    assert sqnr_db(package.load(bundle).run(x)[0], expected(module, x)) > 25


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


class ChannelsLast(nn.Sequential):
    def forward(self, x):
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


FIXED = {
    "group_norm": lambda: models.Between(nn.GroupNorm(3, 24)),
    "group_norm_of_a_signal": lambda: models.Between(nn.GroupNorm(24, 24), nn.Conv1d, (1, 8, 300)),
    "instance_norm": lambda: models.Between(nn.InstanceNorm2d(24, affine=True)),
    "l2_norm": lambda: models.Between(Function(functools.partial(nn.functional.normalize, dim=1))),
    "layer_norm": lambda: models.Between(ChannelsLast(nn.LayerNorm(24))),
    "cross_attention": models.CrossAttention,
}


@pytest.mark.parametrize("name", FIXED)
def test_an_exported_program_is_one_job(name):
    module = models.seeded(FIXED[name])
    data = models.normal(0, (8, *module.shape[1:]))
    program = torch.export.export(module, (torch.zeros(module.shape),))
    bundle = package.compile(program, target="pynq-z2-plus", calibrate=data)
    assert is_one_job(bundle)
    x = models.normal(1, module.shape)
    [found] = package.load(bundle).run(x)
    assert sqnr_db(found, expected(module, x)) > 25
    np.testing.assert_array_equal(package.load(bundle, "rtl").run(x)[0], found)
