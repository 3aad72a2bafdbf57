"""What a torch.export archive may hold, and what is said of one that can't be used."""

import zipfile

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from tests.pt2 import programs


def test_a_python_number_takes_the_tensors_type(ferrule, export):
    def pooled(x):
        return F.max_pool2d(x, 2) + 2

    x = programs.random(1, 2, 4, 4)
    bundle = programs.compile_for_cpu(ferrule, export(pooled, x))
    programs.assert_same(programs.run(ferrule, bundle, [x]), pooled(x))


def test_weights_may_be_views_of_one_storage(ferrule, export):
    module, storage = torch.nn.Linear(3, 4), programs.random(5, 8)
    module.weight = torch.nn.Parameter(storage[1:4, ::2].T)
    module.bias = torch.nn.Parameter(storage[4, 1:2].expand(4))
    x = programs.random(2, 3)
    bundle = programs.compile_for_cpu(ferrule, export(module, x))
    programs.assert_same(programs.run(ferrule, bundle, [x]), module(x))


@pytest.mark.parametrize("name", ["model.pt", "model.pt2"])
@pytest.mark.parametrize("is_zip", [True, False])
def test_a_pickle_is_refused_with_the_version_to_use(refusal, tmp_path, name, is_zip):
    torch.save(torch.nn.Linear(2, 2), tmp_path / name, _use_new_zipfile_serialization=is_zip)
    assert "torch 2.9 or later" in refusal(tmp_path / name)


@pytest.mark.parametrize("entry", ["serialized_exported_program.json", "old/data/weights/model.pt"])
def test_so_is_an_older_archive(refusal, tmp_path, entry):
    with zipfile.ZipFile(tmp_path / "old.pt2", "w") as archive:
        archive.writestr(entry, "{}")
        archive.writestr("old/archive_format" if "/" in entry else "version", "pt2")
    message = refusal(tmp_path / "old.pt2")
    assert "older PyTorch" in message
    assert "torch 2.9 or later" in message


def test_a_truncated_archive_is_refused(refusal, export):
    archive = export(torch.relu, torch.ones(2))
    archive.write_bytes(archive.read_bytes()[:-100])
    assert archive.name in refusal(archive)


class Unsupported(torch.nn.Module):
    def forward(self, x):
        return torch.special.bessel_j0(x) + torch.linalg.matrix_exp(x)


def test_all_unsupported_operators_are_listed_with_their_lines(refusal, export):
    message = refusal(export(Unsupported(), torch.ones(2, 2)))
    line = Unsupported.forward.__code__.co_firstlineno + 1
    for words in ("special_bessel_j0", "linalg_matrix_exp", f"test_archives.py:{line}"):
        assert words in message


def test_an_index_out_of_range_is_an_error(ferrule, export, tmp_path):
    x, indices = programs.random(4), torch.tensor([1, 2])
    bundle = programs.compile_for_cpu(ferrule, export(lambda x, i: x[i], x, indices))
    np.testing.assert_array_equal(programs.run(ferrule, bundle, [x, -indices])[0], x[-indices])
    inputs = programs.input_options(tmp_path, [x, indices + 2])
    assert "index" in ferrule("run", bundle, *inputs, status=2).stderr


def test_scales_that_pytorch_ignores(ferrule, export):
    def resized(x):
        modes = ("nearest", "nearest-exact", "bilinear", "bicubic")
        scales = (1.1, 2.1, (1.1, 2.0))
        return [F.interpolate(x, scale_factor=s, mode=mode) for mode in modes for s in scales]

    x = programs.random(1, 2, 7, 5)
    bundle = programs.compile_for_cpu(ferrule, export(resized, x))
    programs.assert_same(programs.run(ferrule, bundle, [x]), resized(x))


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        nn = torch.nn
        deep = {"num_layers": 2, "bidirectional": True, "batch_first": True}
        self.networks = nn.ModuleList([nn.LSTM(4, 3), nn.LSTM(4, 3, **deep), nn.GRU(4, 3, **deep)])
        self.networks += [nn.RNN(4, 3), nn.RNN(4, 3, nonlinearity="relu", bias=False)]
        self.cells = nn.ModuleList([nn.LSTMCell(4, 3), nn.GRUCell(4, 3), nn.RNNCell(4, 3)])

    def forward(self, x):
        results = [network(x) for network in self.networks]
        last_hidden = results[0][1][0][-1]
        squeezed = [results[k][1][0].squeeze(axis) for k in (0, 1) for axis in (0, 1)]
        return results, last_hidden.relu(), squeezed, [cell(x[0]) for cell in self.cells]


def test_recurrent_layers(ferrule, export):
    module, x = Recurrent().eval(), programs.random(3, 2, 4)
    bundle = programs.compile_for_cpu(ferrule, export(module, x))
    programs.assert_same(programs.run(ferrule, bundle, [x]), module(x))


def test_a_loop_says_how_to_do_without(export, refusal):
    def doubling(x):
        return torch.while_loop(lambda y: y.sum() < 9, lambda y: (y * 2,), (x,))

    message = refusal(export(doubling, torch.ones(2)))
    assert "higher_order.while_loop" in message
    assert "write a Python loop" in message
