"""Evaluations and sweeps on other processes."""

import tomllib
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest
from distributed import Client, LocalCluster

import ferrule

TARGETS = [
    ferrule.Target(),
    ferrule.Target(activation_vectors=32768),
    ferrule.Target(lanes=8, bus_bytes=4, weight_tiles=1024, activation_vectors=8192),
]


def check(executor, model, images, bundle):
    options = {"truth": [1, 2] * 35, "reference": model}
    spread = ferrule.evaluate(bundle, images, executor=executor, tasks_ahead=2, **options)
    assert spread == ferrule.evaluate(bundle, images, **options)

    designs = ferrule.sweep(onnx.load(model), TARGETS, calibrate=images, executor=executor)
    assert designs == ferrule.sweep(model, TARGETS, calibrate=images)
    assert designs[0].cycles == bundle.inspect()["estimated_cycles"] != designs[2].cycles

    with pytest.raises(ferrule.InputError, match="lanes"):
        ferrule.sweep(model, [ferrule.Target(lanes=5)], calibrate=images, executor=executor)


def test_the_best_designs_are_those_that_none_beats():
    usual, roomy, small = TARGETS
    fast, wasteful = ferrule.Design(usual, 100, 0), ferrule.Design(roomy, 100, 0)
    slow, unfinished = ferrule.Design(small, 400, 0), ferrule.Design(small, 500, 9)
    assert ferrule.best_designs([slow, wasteful, unfinished, fast]) == [fast, slow]


def test_threads(model, images, bundle):
    with ThreadPoolExecutor(3) as executor:
        check(executor, model, images, bundle)


def test_a_sweep_counts_cycles_on_the_rtl(model, images, bundle):
    [design] = ferrule.sweep(model, TARGETS[:1], calibrate=images, device="rtl")
    assert design.cycles == ferrule.profile(bundle, images[:1], device="rtl").cycles
    defaults = bundle.inspect()["accelerator"]
    assert defaults.items() >= tomllib.loads(design.target.to_toml()).items()


def test_a_sweep_takes_both_instruction_sets(model, images):
    targets = [ferrule.Target(), ferrule.Target(isa=2, ports=2, array_clock_ratio=2)]
    designs = ferrule.sweep(model, targets, calibrate=images)
    for design, preset in zip(designs, ["pynq-z2", "pynq-z2-plus"], strict=True):
        bundle = ferrule.compile(model, target=preset, calibrate=images)
        assert design.cycles == bundle.inspect()["estimated_cycles"]


@pytest.mark.slow
def test_a_dask_cluster(model, images, bundle, environment):
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": environment}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        check(client.get_executor(), model, images, bundle)
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(done) == 2
    assert min(done.values()) > 0
