"""Runs ONNX's own tests of its operators, or those whose names match a regular expression."""

import argparse
import csv
import re
from collections import Counter
from pathlib import Path

import onnx

from tests.support.model_server import CrashError, ModelServer, RefusedError, assert_match

ROOT = Path(__file__).parents[2]
DATA = Path(onnx.__file__).parent / "backend/test/data/node"

# The positions of the inputs whose values decide the shape of a result.
DECIDE_SHAPES = {
    "AffineGrid": [1],
    "BlackmanWindow": [0],
    "CenterCropPad": [1],
    "Col2Im": [1, 2],
    "ConstantOfShape": [0],
    "DFT": [1, 2],
    "Expand": [1],
    "HammingWindow": [0],
    "HannWindow": [0],
    "MaxUnpool": [2],
    "MelWeightMatrix": [0, 1, 2, 3, 4],
    "OneHot": [1],
    "Pad": [1, 3],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [2, 3],
    "STFT": [1, 3],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "TopK": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
}


# Where the exact result is 0, ONNX's own holds the rounding errors of a transform in float32.
NOISE = {"test_dft_inverse": 2e-7, "test_dft_inverse_opset19": 2e-7}


def groups():
    """The group of each test, by its name."""
    with (ROOT / "tests/import/onnx_node_tests.tsv").open() as table:
        return {row["test"]: row["group"] for row in csv.DictReader(table, delimiter="\t")}


def captures(graph):
    return {name for node in graph.node for name in node.input}


def shape_deciders(graph):
    """The names of the tensors whose values some shape depends on."""
    names = set()
    for node in reversed(graph.node):
        positions = (
            [1] if node.op_type.startswith("Reduce") else DECIDE_SHAPES.get(node.op_type, [])
        )
        if names & set(node.output) and node.op_type not in ("Shape", "Size"):
            positions = [0] if node.op_type == "CastLike" else range(len(node.input))
        if node.op_type == "If":
            names |= {*node.input, *(name for a in node.attribute for name in captures(a.g))}
        names |= {name for i, name in enumerate(node.input) if i in positions and name}
    return names


def read_tensors(folder, kind):
    count = len(list(folder.glob(f"{kind}_*.pb")))
    files = (folder / f"{kind}_{i}.pb" for i in range(count))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def run(server, name, group, engine):
    """Gives "passed", "refused", "wrong" or "crashed", and a message."""
    model = DATA / name / "model.onnx"
    graph = onnx.load(model).graph
    data = DATA / name / "test_data_set_0"
    inputs = dict(zip((i.name for i in graph.input), read_tensors(data, "input"), strict=True))
    bound = shape_deciders(graph) if group == "shapein" else set()
    bindings = {name: inputs.pop(name) for name in bound & set(inputs)}
    try:
        outputs = server.run(model, *inputs.values(), engine=engine, bindings=bindings)
        assert_match(outputs, read_tensors(data, "output"), rtol=1e-3, atol=NOISE.get(name, 1e-7))
    except RefusedError as error:
        return "refused", str(error)
    except CrashError as error:
        return "crashed", str(error)
    except AssertionError as error:
        return "wrong", str(error)
    return "passed", ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument(
        "--engine", choices=["compiled", "imported", "simplified"], default="compiled"
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    server = ModelServer(arguments.build)
    counts = Counter()
    for name, group in groups().items():
        if re.search(arguments.pattern, name):
            outcome, message = run(server, name, group, arguments.engine)
            counts[outcome] += 1
            if outcome != "passed":
                print(f"{outcome} {name}: {' '.join(message.split())[:400]}", flush=True)
    server.close()
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.items()))


if __name__ == "__main__":
    main()
