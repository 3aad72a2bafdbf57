"""Input past a limit of docs/limits.md is refused by name, under a cap of 2 GB on memory."""

import json
import resource
import subprocess
import zipfile

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper
from PIL import Image

from tests.cli import models

CAP_BYTES = 2 * 10**9
REFUSAL_CPU_SECONDS = 30
CPU = "--target", "cpu"


@pytest.fixture
def capped(build_dir, tmp_path):
    def run(*args, status=2, data_bytes=CAP_BYTES):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (data_bytes, data_bytes))
            resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
            if status != 0:
                resource.setrlimit(resource.RLIMIT_CPU, (REFUSAL_CPU_SECONDS, REFUSAL_CPU_SECONDS))

        result = subprocess.run(
            [build_dir / "bin/ferrule", *args],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=cap,
        )
        assert result.returncode == status, result.stderr
        return result.stderr

    return run


@pytest.fixture
def compiling(capped):
    return lambda model, **options: capped("compile", model, "-o", "m.frl", *CPU, **options)


def chain(path, operators):
    nodes = [helper.make_node(op, [f"t{i}"], [f"t{i + 1}"]) for i, op in enumerate(operators)]
    return models.save(path, nodes, {"t0": [4]}, {f"t{len(nodes)}": [4]})


@pytest.mark.parametrize(
    ("name", "option", "message"),
    [
        ("huge.onnx", None, "limit of 2147483647"),
        ("huge.ir", None, "limit of 1073741824"),
        ("huge.asm", None, "limit of 16777216"),
        ("huge.toml", "--target", "limit of 16384"),
        ("huge.txt", "--labels", "past the limit"),
        ("huge.json", "--ranges", "past the limit"),
    ],
)
def test_a_huge_file(capped, tiny, tmp_path, name, option, message):
    with (tmp_path / name).open("wb") as sparse:
        sparse.truncate(5 << 30)
    words = (tiny.model, option, name) if option else (name,)
    error = capped("compile", *words, "-o", "m.frl")
    assert name in error
    assert message in error


def test_a_huge_bundle_or_bitstream(capped, tmp_path):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(5 << 30)
    assert "past the limit" in capped("inspect", "huge")
    assert "past the limit" in capped("program", "huge")


def test_an_archive_that_inflates(compiling, tmp_path):
    with zipfile.ZipFile(tmp_path / "m.pt2", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("m/archive_format", "pt2")
        archive.writestr("m/models/model.json", bytes((256 << 20) + 1))
    assert "the limit is 256 MiB" in compiling("m.pt2")


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ([1] * 33, "at most 32 dimensions"),
        ([2**20, 2**20], "too large"),
        ([2**62] * 3, "too large"),
    ],
)
def test_a_tensor(compiling, tmp_path, shape, message):
    assert message in compiling(models.identity(tmp_path / "m.onnx", shape))


def test_an_array_of_too_high_a_rank(capped, tiny, npy):
    assert "at most 32 dimensions" in capped("run", tiny.float, "--input", npy(np.ones([1] * 33)))


def test_an_array_with_too_long_a_header(capped, tiny, tmp_path):
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (0,)}".ljust(1 << 17)
    (tmp_path / "x.npy").write_bytes(b"\x93NUMPY\2\0" + len(header).to_bytes(4, "little") + header)
    assert "claims 131072 bytes" in capped("run", tiny.float, "--input", "x.npy")


def test_a_photo_of_too_many_pixels(capped, for_cpu, tmp_path):
    Image.new("1", (2**14, 2**14 + 1)).save(tmp_path / "vast.png")
    bundle = for_cpu(models.identity(tmp_path / "m.onnx", [1, 3, 8, 8]), "--crop", 8)
    error = capped("run", bundle, "--input", "vast.png")
    assert "vast.png" in error
    assert "268 million pixels" in error


@pytest.mark.parametrize(("lines", "letters"), [(2_000_001, 1), (1, 2**20 + 1)])
def test_too_many_labels_or_too_long_a_one(capped, tiny, tmp_path, lines, letters):
    (tmp_path / "labels.txt").write_text(("a" * letters + "\n") * lines)
    error = capped("compile", tiny.model, "-o", "m.frl", *CPU, "--labels", "labels.txt")
    assert f"line {lines}: this is past the limit" in error


def test_an_index_out_of_range_names_its_node(refused, for_cpu, npy, tmp_path):
    nodes = [
        helper.make_node("Cast", ["x"], ["index"], to=TensorProto.INT64),
        helper.make_node("Gather", ["table", "index"], ["y"], name="look_up"),
    ]
    table = {"table": np.ones(3, "f4")}
    bundle = for_cpu(models.save(tmp_path / "m.onnx", nodes, {"x": [1]}, {"y": [1]}, table))
    for index in (3, -4, 2**40):
        refused(["run", bundle, "--input", npy(np.float32([index]))], "look_up", "index")


def test_a_result_within_the_limits_but_past_the_memory(capped, compiling, npy, tmp_path):
    nodes = [helper.make_node("Expand", ["x", "shape"], ["y"])]
    shape = {"shape": np.array([2**32])}
    compiling(models.save(tmp_path / "m.onnx", nodes, {"x": [1]}, {"y": [2**32]}, shape), status=0)
    assert "enough memory" in capped("run", "m.frl", "--input", npy(np.ones(1, "f4")))


@pytest.mark.parametrize("port", ["int32 16777216 at 1024", "int8 1 at 1073000000"])
def test_a_far_port_in_assembly(capped, tmp_path, port):
    (tmp_path / "m.asm").write_text(f"ferrule_asm 1\noutput c {port}\n")
    error = capped("compile", "m.asm", "-o", "m.frl")
    assert "m.asm:2" in error
    assert "16777216" in error


def test_the_longest_walks_in_assembly_are_checked_in_little_memory(capped, tmp_path):
    load = "load weights rows=4096 row_bytes=65536 item_bytes=16"
    load += " chip.row_step=16 chip.vector_step=7"
    (tmp_path / "m.asm").write_text(f"ferrule_asm 1\noutput c int8 65536 at 0\n{load}\n")
    capped("compile", "m.asm", "-o", "m.frl", status=0, data_bytes=10**8)


def test_too_many_nodes(compiling, tmp_path):
    assert "300000 nodes" in compiling(chain(tmp_path / "m.onnx", ["Neg"] * 300_001))


def test_deep_nesting(compiling, tmp_path):
    size = "(" * 100_000 + "1" + ")" * 100_000
    (tmp_path / "m.ir").write_text(f'ferrule_ir 1\n%x = input {{label="x", type=int8[{size}]}}')
    assert "nest" in compiling("m.ir")


def test_deeply_nested_subgraphs(compiling, tmp_path):
    program = torch.export.export(torch.nn.ReLU(), (torch.ones(2),))
    torch.export.save(program, tmp_path / "flat.pt2")
    with zipfile.ZipFile(tmp_path / "flat.pt2") as flat:
        members = {name: flat.read(name) for name in flat.namelist()}
    model = json.loads(members["flat/models/model.json"])
    module = model["graph_module"]
    for _ in range(33):
        inputs = [{"arg": {"as_bool": False}}, {"arg": {"as_graph": {"graph": module["graph"]}}}]
        node = {"target": "torch.ops.higher_order.wrap_with_set_grad_enabled", "inputs": inputs}
        module["graph"] = module["graph"] | {"nodes": [node | {"outputs": []}]}
    members["flat/models/model.json"] = json.dumps(model)
    with zipfile.ZipFile(tmp_path / "m.pt2", "w") as nested:
        for name, contents in members.items():
            nested.writestr(name, contents)
    assert "more than 32 deep" in compiling("m.pt2")


@pytest.mark.slow
def test_a_chain_of_100_000_nodes_compiles_and_runs(capped, compiling, npy, tmp_path):
    compiling(chain(tmp_path / "m.onnx", ["Neg", "Abs"] * 50_000), status=0)
    capped("run", "m.frl", "--input", npy(np.float32([1, -2, 3, -4])), "--output", ".", status=0)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), [1, 2, 3, 4])
