import functools
import itertools

import pytest
import torch

from tests.pt2 import programs


@pytest.fixture(scope="session")
def bundle_of(ferrule, tmp_path_factory):
    """A batch of cases, exported once and compiled once in each form."""
    exported = functools.cache(programs.Batch.export)

    @functools.cache
    def compile_batch(batch, form):
        path = tmp_path_factory.mktemp(form) / "cases.pt2"
        return programs.compile_for_cpu(ferrule, programs.save(exported(batch), path, form))

    return compile_batch


@pytest.fixture
def export(tmp_path):
    """Saves a module or function as an archive, and gives its path."""
    numbers = itertools.count()

    def export(model, *inputs, form="saved", **options):
        if not isinstance(model, torch.nn.Module):
            model = programs.Function(model)
            if "dynamic_shapes" in options:
                options["dynamic_shapes"] = (options["dynamic_shapes"],)
        program = torch.export.export(model, inputs, **options)
        return programs.save(program, tmp_path / f"model_{next(numbers)}.pt2", form)

    return export


@pytest.fixture
def refusal(ferrule, tmp_path):
    def compile_archive(archive):
        command = "compile", archive, "--target", "cpu", "-o", tmp_path / "refused.frl"
        return ferrule(*command, status=2).stderr

    return compile_archive
