"""Kinds of model that importers commonly get wrong."""

import itertools

import numpy as np
import onnx
import pytest
import torch
from torch.nn import functional

from tests.support.model_server import RefusedError, assert_match


class Arithmetic(torch.nn.Module):
    def forward(self, x):
        pools = [functional.max_pool2d(x, 2), functional.avg_pool2d(x, 2)]
        return [
            y
            for pool in pools
            for y in (pool + 2, 2 - pool, pool * 3, pool / 2, pool**2, pool + 0.5)
        ]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("dynamo", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_python_number_takes_the_tensors_type(server, tmp_path, dynamo):
    x = torch.randn(1, 2, 4, 6, generator=torch.Generator().manual_seed(0))
    torch.onnx.export(Arithmetic().eval(), (x,), tmp_path / "model.onnx", dynamo=dynamo)
    assert_match(
        server.run(tmp_path / "model.onnx", x.numpy()), [y.numpy() for y in Arithmetic()(x)]
    )


def test_an_ill_typed_node_is_marked_in_the_ir(ferrule, save, tmp_path):
    model = onnx.load(save("g (float[2,3] x, int32[3] k) => (y) { r = Relu(x) y = Add(r, k) }"))
    model.graph.node[1].name = "sum"
    trace = """File "/home/me/net.py", line 12, in forward
    return self.add(r, k)
  File "/venv/site-packages/torch/nn/modules/module.py", line 1, in forward
    return a + b"""
    model.graph.node[1].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    result = ferrule(
        "compile", save(model), "-o", tmp_path / "out.frl", "--target", "cpu", status=2
    )
    assert result.stderr.endswith("""\
node 'sum' (Add): expected one element type, got float32 and int32; cast one

      %0 = input {label="x", type=float32[2, 3]} at "x"
      %1 = input {label="k", type=int32[3]} at "k"
      %2 = constant {value=float32[] [0]} at "r"
      %3 = map(%0, %2) {function=maximum} : float32[2, 3] at "r"
  --> Add(%3, %1)

  found:  %3 is float32[2, 3], from node 'r'
  found:  %1 is int32[3], from the input 'k'
  origin: node 'sum', from /home/me/net.py:12: return self.add(r, k)
""")


MIXED = ["Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Sum", "Mean", "Equal", "Less", "Greater"]


@pytest.mark.parametrize("operator", [*MIXED, "MatMul", "Gemm", "PRelu", "Concat<axis = 0>"])
def test_no_operator_mixes_element_types(server, save, operator):
    for first, second in itertools.permutations(["float", "int32", "double"], 2):
        model = save(f"g ({first}[2,2] a, {second}[2,2] b) => (y) {{ y = {operator}(a, b) }}")
        with pytest.raises(
            RefusedError, match=rf"(?s)--> {operator.split('<')[0]}\(%0, %1\).*found"
        ):
            server.graph(model)


@pytest.mark.parametrize("dtype", ["float32", "int64"])
@pytest.mark.parametrize("form", ["scalar", "vector", "input", "vector input", "omitted", "empty"])
def test_pads_value_in_every_form(server, save, dtype, form):
    x = np.arange(1, 7, dtype=dtype).reshape(2, 3)
    value = np.array([7] if "vector" in form else 7, dtype)
    element = {"float32": "float"}.get(dtype, dtype)
    declared = {"input": f", {element} v", "vector input": f", {element}[1] v"}.get(form, "")
    constants = {"v": value} if form in ("scalar", "vector") else {}
    text = f"g ({element}[2,3] x{declared}) => (y) {{ y = Pad(x, pads, v) }}"
    model = onnx.load(save(text, pads=np.int64([1, 0, 0, 2]), **constants))
    has_value = form not in ("omitted", "empty")
    if not has_value:
        model.graph.node[0].input[2:] = [""] if form == "empty" else []
    expected = np.pad(x, [(1, 0), (0, 2)], constant_values=7 if has_value else 0)
    assert_match(server.run(save(model), x, *([value] if declared else [])), [expected])


@pytest.mark.parametrize("batch", [{"dim_param": "N"}, {"dim_value": -1}, {"dim_param": "?"}, {}])
def test_a_batch_in_every_spelling(server, save, batch):
    rng = np.random.default_rng(0)
    w = rng.standard_normal((4, 3, 3, 3), np.float32)
    text = """g (float[1,3,5,5] x, float[1,36] z) => (y) {
        c = Conv(x, w) f = Reshape(c, rows) y = Add(f, z) }"""
    model = onnx.load(save(text, w=w, rows=np.int64([-1, 36])))
    for declared in model.graph.input:
        declared.type.tensor_type.shape.dim[0].CopyFrom(onnx.TensorShapeProto.Dimension(**batch))
    runs = [
        [rng.standard_normal((n, *shape), np.float32) for shape in ((3, 5, 5), (36,))]
        for n in (1, 5)
    ]
    for (x, z), result in zip(runs, server.run_each(save(model), runs), strict=True):
        expected = functional.conv2d(torch.tensor(x), torch.tensor(w)).flatten(1).numpy() + z
        assert_match(result, [expected], atol=1e-5)


@pytest.mark.parametrize("length", [3, 5, 8])
@pytest.mark.parametrize(
    "node",
    [
        "Conv(x, w, bias)",
        "ConvTranspose(x, w, bias)",
        "Gemm(matrix, matrix, bias)",
        "BatchNormalization(x, ones, bias, ones, ones)",
        "InstanceNormalization(x, ones, bias)",
        "GroupNormalization<num_groups = 2>(x, ones, bias)",
        "LayerNormalization(x, ones, bias)",
    ],
)
def test_a_bias_of_the_wrong_length_is_refused(server, save, node, length):
    def model(count):
        text = f"g (float[1,4,4,4] x, float[4,4] matrix) => (y) {{ y = {node} }}"
        shapes = {"w": (4, 4, 1, 1), "ones": 4, "bias": count}
        return save(text, **{name: np.ones(shape, np.float32) for name, shape in shapes.items()})

    server.graph(model(4))
    with pytest.raises(RefusedError, match=rf"is float32\[{length}\], from the constant 'bias'"):
        server.graph(model(length))


def test_a_convs_bias_does_not_broadcast(server, save):
    ones = {"w": np.ones((4, 4, 1, 1), np.float32), "bias": np.ones(1, np.float32)}
    with pytest.raises(RefusedError, match=r"expected a bias of float32\[4\]"):
        server.graph(save("g (float[1,4,4,4] x) => (y) { y = Conv(x, w, bias) }", **ones))


def test_a_softcap_leaves_masked_keys_masked(server, save):
    """ONNX 1.21 caps the masked scores, which later releases correct."""
    q, k, v = torch.randn(3, 1, 2, 4, 8, generator=torch.Generator().manual_seed(0))
    mask = torch.full((4, 4), -torch.inf).triu(1)
    text = """g (float[1,2,4,8] q, float[1,2,4,8] k, float[1,2,4,8] v, float[4,4] mask) => (y) {
        y = Attention<softcap = 2.0, scale = 1.0>(q, k, v, mask) }"""
    expected = (2 * torch.tanh(q @ k.mT / 2) + mask).softmax(-1) @ v
    found = server.run(save(text, opset=23), *(x.numpy() for x in (q, k, v, mask)))
    assert_match(found, [expected.numpy()], rtol=1e-4, atol=1e-6)
