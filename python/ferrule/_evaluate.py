"""Accuracy over a data set, and where it is lost."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ferrule._arrays import Data, Path, Raw, batches_of, stored
from ferrule._bundle import Bundle, as_bundle
from ferrule._compile import compile
from ferrule._errors import InputError
from ferrule._sources import Source, request_for
from ferrule._tasks import map_on
from ferrule.lib import _core

# A task loads the bundle, which takes about as long as one inference.
SAMPLES_IN_A_TASK = 32


@dataclass(frozen=True)
class Evaluation:
    """The figures of `ferrule eval`; None for one that wasn't measured."""

    samples: int
    top1: float | None
    reference_top1: float | None
    agreement: float | None
    sqnr_db: float | None
    cycles: int | None


@dataclass(frozen=True)
class _Evaluator:
    bundle: Bundle
    reference: Bundle | None
    device: str
    key_file: str

    def __call__(self, part: tuple[list[list[Raw]], list[int]]) -> dict[str, Any]:
        reference = self.reference._contents if self.reference else None
        report, powers = _core.evaluate(
            self.bundle._contents, reference, *part, self.device, self.key_file
        )
        return {**json.loads(report), "powers": powers}


def _pieces(data: Data, port: Mapping[str, Any], most: int) -> Iterator[tuple[int, list[Raw]]]:
    """Batches, cut up if they hold more than `most` samples, and the number of examples in each."""
    sizes = port["shape"]
    batch_size = max(1, sizes[0]) if sizes and isinstance(sizes[0], int) else 1
    step = batch_size * max(1, most // batch_size)
    for batch in batches_of(data):
        is_batched = batch and sizes and len(batch[0][1]) == len(sizes)
        rows = batch[0][1][0] if is_batched else 1
        if rows <= step or any(shape[:1] != (rows,) for _, shape, _ in batch):
            yield rows, batch
            continue
        for first in range(0, rows, step):
            count = min(step, rows - first)
            yield (
                count,
                [
                    (
                        name,
                        (count, *shape[1:]),
                        elements.reshape(rows, -1)[first:][:count].reshape(-1),
                    )
                    for name, shape, elements in batch
                ],
            )


def _parts(
    pieces: Iterable[tuple[int, list[Raw]]], truth: list[int] | None
) -> Iterator[tuple[list[list[Raw]], list[int]]]:
    """Each task's batches and labels."""
    batches: list[list[Raw]] = []
    first = end = 0
    for examples, batch in pieces:
        # An iterator may fill one buffer again for each batch.
        batches.append([(name, shape, elements.copy()) for name, shape, elements in batch])
        end += examples
        if truth is not None and end > len(truth):
            raise InputError(f"there are {len(truth)} labels, but the data holds more samples")
        if end - first >= SAMPLES_IN_A_TASK:
            yield batches, (truth or [])[first:end]
            batches, first = [], end
    if end == 0:
        raise InputError("the data holds no samples")
    if truth is not None and end < len(truth):
        raise InputError(f"there are {len(truth)} labels, but the data holds {end} samples")
    if batches:
        yield batches, (truth or [])[first:end]


def _combine(reports: Sequence[Mapping[str, Any]]) -> Evaluation:
    samples = sum(report["samples"] for report in reports)

    def share(name: str) -> float | None:
        known = [report for report in reports if report[name] is not None]
        weights = [report["samples"] for report in known]
        return fmean([report[name] for report in known], weights) if known else None

    outputs = zip(*(report["powers"] for report in reports), strict=True)
    compared = ([powers for powers in output if powers is not None] for output in outputs)
    sqnrs_db = [_core.sqnr_db(*np.sum(powers, axis=0)) for powers in compared if powers]
    return Evaluation(
        samples,
        share("top1"),
        share("reference_top1"),
        share("agreement"),
        min(sqnrs_db, default=None),
        max((report["cycles"] for report in reports if "cycles" in report), default=None),
    )


def _classes(truth: ArrayLike) -> list[int]:
    array = np.asarray(truth)
    if array.dtype.kind not in "iu" or array.size != len(np.atleast_1d(array)):
        raise InputError(
            f"truth must be a class index for each sample, not {array.dtype}{list(array.shape)}"
        )
    return [int(label) for label in array.flat]


def evaluate(
    bundle: Bundle | Path,
    data: Data,
    *,
    truth: ArrayLike | None = None,
    reference: Bundle | Source | None = None,
    device: str = "",
    key_file: Path = "",
    executor: Executor | None = None,
    tasks_ahead: int = 16,
) -> Evaluation:
    """Streams `data`, which is as `compile`'s calibration, through a bundle.

    `truth` has each sample's class. `reference` is a model to run in float, or another bundle,
    which is how to give it `shapes` or `bind`.
    An `executor` gets the data in tasks of some 32 samples, at most `tasks_ahead` at a time; the
    figures don't depend on it. With state, each array of `data` is one sequence, which starts from
    a reset and stays in one task.
    """
    if truth is None and reference is None:
        raise InputError("there is nothing to measure against; give the truth or a reference")
    bundle = as_bundle(bundle)
    report = bundle.inspect()
    states = [f"{state['input']}={state['output']}" for state in report.get("states", [])]
    if isinstance(reference, str | os.PathLike) and os.fspath(reference).endswith(".frl"):
        reference = Bundle.read(reference)
    elif reference is not None and not isinstance(reference, Bundle):
        reference = compile(reference, target="cpu", camera=bundle._contents.camera(), state=states)
    if not (ports := report["inputs"]):
        raise InputError("the model has no input to give data to")
    classes = None if truth is None else _classes(truth)
    evaluator = _Evaluator(bundle, reference, device, os.fspath(key_file))
    parts = _parts(_pieces(data, ports[0], sys.maxsize if states else SAMPLES_IN_A_TASK), classes)
    return _combine(list(map_on(executor, evaluator, parts, tasks_ahead)))


@dataclass(frozen=True)
class LayerError:
    """A layer's result against float, as in `ferrule eval --layers`.

    `sqnr_db` includes the error that the layer inherits. `own_sqnr_db` is measured on the float
    model's tensors, so the lowest shows where the error enters; a float layer has none.
    """

    name: str
    sqnr_db: float
    drop_db: float | None
    largest_error: float
    display_name: str = ""
    own_sqnr_db: float | None = None


def layer_errors(
    bundle: Bundle | Path,
    model: Source,
    data: Data,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    bind: Mapping[str, ArrayLike] | None = None,
    dims: Mapping[str, tuple[int, int | None]] | None = None,
) -> list[LayerError]:
    """Worst first. `model` and its options are those that the bundle was compiled from."""
    with request_for(model, shapes, bind, dims) as request:
        report = _core.layer_errors(as_bundle(bundle)._contents, request, stored(data))
    return [LayerError(**layer) for layer in json.loads(report).get("layers", [])]
