"""Every case in the lists beside this file matches PyTorch, as saved and decomposed."""

import functools

import pytest

from tests.pt2 import (
    arithmetic_cases,
    dynamic_cases,
    layer_cases,
    movement_cases,
    programs,
    signal_cases,
)

BATCHES = [
    batch
    for cases in (arithmetic_cases, dynamic_cases, layer_cases, movement_cases, signal_cases)
    for batch in cases.BATCHES
]
CASES = [pytest.param(batch, name, id=name) for batch in BATCHES for name in batch.cases]


@pytest.fixture(scope="session")
def compared(ferrule, bundle_of):
    return functools.cache(lambda batch, form: batch.compare(ferrule, bundle_of(batch, form)))


@pytest.mark.parametrize(("batch", "name"), CASES)
@pytest.mark.parametrize("form", programs.FORMS)
def test_matches_pytorch(form, batch, name, compared):
    programs.assert_same(*compared(batch, form)[name])


@pytest.mark.parametrize("sizes", [(1, 3, 8), (3, 40, 31)])
def test_one_bundle_serves_every_size_in_range(ferrule, bundle_of, sizes):
    [batch] = dynamic_cases.BATCHES
    pairs = batch.compare(ferrule, bundle_of(batch, "saved"), dynamic_cases.inputs(*sizes))
    for found, expected in pairs.values():
        programs.assert_same(found, expected)


def test_and_refuses_others_by_name(ferrule, bundle_of, tmp_path):
    [batch] = dynamic_cases.BATCHES
    inputs = programs.input_options(tmp_path, dynamic_cases.inputs(2, 41, 9).values())
    message = ferrule("run", bundle_of(batch, "saved"), *inputs, status=2).stderr
    assert "inputs_0_1" in message
    assert "40" in message
