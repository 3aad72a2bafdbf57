"""What an ONNX file can hold besides operators, and how a bad one is refused."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tests.support.model_server import RefusedError, assert_match

X = np.float32([1, -2, 3])
FUNCTION = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'


def refusal(server, model):
    with pytest.raises(RefusedError) as error:
        server.graph(model, "imported")
    return str(error.value)


@pytest.fixture
def external(save, tmp_path):
    """A model in a folder of its own, whose weights are at a location that the test gives."""

    def make(location):
        model = onnx.load(save("g (float[3] x) => (y) { y = Mul(x, w) }", w=X))
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, 4, 12)
        model.graph.initializer[0].ClearField("raw_data")
        path = tmp_path / "folder" / "model.onnx"
        path.parent.mkdir()
        path.write_bytes(model.SerializeToString())
        (tmp_path / "outside.data").write_bytes(bytes(4) + X.tobytes())
        return path

    return make


def test_external_data_is_read_from_beside_the_model(server, external):
    model = external("model.onnx.data")
    message = refusal(server, model)
    assert "model.onnx.data', which is missing; copy that file" in message
    model.with_suffix(".onnx.data").write_bytes(bytes(15))
    assert "cut short" in refusal(server, model)
    model.with_suffix(".onnx.data").write_bytes(bytes(4) + X.tobytes())
    assert_match(server.run(model, X), [X * X])


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_external_data_is_confined_to_the_models_folder(server, external, tmp_path, way):
    outside = tmp_path / "outside.data"
    model = external({"relative": "../outside.data", "absolute": str(outside), "link": "link"}[way])
    (model.parent / "link").symlink_to(outside)
    assert "outside the model's folder" in refusal(server, model)


@pytest.mark.parametrize("step", [0, 4])
def test_tensors_may_share_external_data_but_not_multiply_it(server, save, tmp_path, step):
    data = np.arange(64, dtype=np.float32)
    (tmp_path / "data").write_bytes(data.tobytes())
    weights = dict.fromkeys("abcd", data[:60])
    model = onnx.load(save("g (float[60] x) => (y) { y = Sum(x, a, b, c, d) }", **weights))
    for k, tensor in enumerate(model.graph.initializer):
        onnx.external_data_helper.set_external_data(tensor, "data", k * step, 240)
        tensor.ClearField("raw_data")
    if step == 0:
        assert_match(server.run(save(model), data[:60], engine="imported"), [5 * data[:60]])
    else:
        assert "tensor 'c': its data overlaps" in refusal(server, save(model))


@pytest.mark.parametrize("contents", [b"", b"hello, world\n", b"\x89PNG\r\n\x1a\n"])
def test_a_file_that_is_no_model_is_refused(server, tmp_path, contents):
    (tmp_path / "model.onnx").write_bytes(contents)
    assert "isn't an ONNX model" in refusal(server, tmp_path / "model.onnx")


@pytest.mark.parametrize("opset", [6, 28])
def test_an_opset_out_of_range_is_refused(server, save, opset):
    model = save("g (float[3] x) => (y) { y = Relu(x) }", opset)
    message = refusal(server, model)
    assert f"opset {opset}, which is too" in message
    assert "export it again with one from 7 to 27" in message


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("a = Relu(y) y = Add(x, a)", "depends on a cycle"),
        ("y = Add(x, y)", "depends on a cycle"),
        ("y = Add(x, lost)", "nothing in the model gives the tensor 'lost'"),
        ("y = Relu(x) y = Abs(x)", "two tensors are called 'y'"),
        ("y = Relu<slope = 2>(x)", "the attribute 'slope' isn't supported"),
        ("y = Relu(x, x)", "input 1 ('x') isn't supported"),
        ("y = Elu<alpha = 2>(x)", "the attribute 'alpha' is an integer, but must be a float"),
        ("a, y = Relu(x)", "'y' is output 1 of node 'a' (Relu), which isn't supported"),
        ("s = Cast<to = 7>(x) y = Reshape(x, s)", "'s' must be known when compiling"),
    ],
)
def test_a_malformed_graph_is_refused(server, save, nodes, cause):
    assert cause in refusal(server, save(f"g (float[3] x) => (y) {{ {nodes} }}"))


def test_nodes_may_come_in_any_order(server, save):
    model = save("g (float[3] x) => (y) { y = Sub(b, a) b = Neg(a) a = Relu(x) }")
    assert_match(server.run(model, X), [-2 * np.maximum(X, 0)])


def test_all_unsupported_operators_are_listed_at_once(ferrule, save, tmp_path):
    model = save(f"""g (float[3] x) => (y) {{
        a = ImageDecoder(x) b = ImageDecoder(a) c = local.Missing(b) y = local.F(c) }}
        {FUNCTION} F (p) => (q) {{ q = Bernoulli(p) }}
        {FUNCTION} Unused (p) => (q) {{ q = Multinomial(p) }}""")
    result = ferrule("compile", model, "-o", tmp_path / "out.frl", "--target", "cpu", status=2)
    assert result.stderr.splitlines()[-3:] == [
        "  Bernoulli (node 'q')",
        "  ImageDecoder (node 'a' and 1 more)",
        "  local.Missing (node 'c')",
    ]


def test_a_chain_of_100000_nodes(server, save):
    count = 100_001
    nodes = [helper.make_node("Neg", [f"v{i}"], [f"v{i + 1}"]) for i in reversed(range(count))]
    x = helper.make_tensor_value_info("v0", TensorProto.FLOAT, [3])
    graph = helper.make_graph(nodes, "g", [x], [helper.make_empty_tensor_value_info(f"v{count}")])
    model = save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]))
    assert_match(server.run(model, X, engine="simplified"), [-X])


def test_functions_nest_and_take_attributes_defaults_and_omitted_inputs(server, save):
    model = save(f"""g (float[3] x) => (a, b, c, d) {{
        a, b = local.Outer<slope = 0.25>(x)
        top = Constant<value = float {{2}}>()
        c, d = local.Outer(x, top) }}
        {FUNCTION} Outer <slope> (x, top) => (a, b) {{
            a = local.Leak<amount: float = @slope>(x) b = Clip(x, , top) }}
        {FUNCTION} Leak <amount: float = 0.5> (x) => (a)
            {{ a = LeakyRelu<alpha: float = @amount>(x) }}
        """)
    expected = [np.maximum(X, X / 4), X, np.maximum(X, X / 2), np.minimum(X, 2)]
    assert_match(server.run(model, X), expected)


def test_overloads_of_a_function_are_told_apart(server, save):
    model = onnx.load(
        save(f"""g (float[3] x) => (a, b) {{ a = local.F(x) b = local.F(x) }}
        {FUNCTION} F (x) => (y) {{ y = Neg(x) }} {FUNCTION} F (x) => (y) {{ y = Abs(x) }}""")
    )
    model.graph.node[1].overload = model.functions[1].overload = "second"
    assert_match(server.run(save(model), X), [-X, np.abs(X)])


@pytest.mark.parametrize(
    ("count", "body", "cause"),
    [
        (1, "y = local.F0(x)", "the function 'local.F0' calls itself"),
        (40, "t = local.F{0}(x) y = local.F{0}(t)", "expand to more than 300000 nodes"),
        (5000, "y = local.F{0}(x)", "nest more than 100 deep"),
    ],
)
def test_functions_without_bound_are_refused(server, save, count, body, cause):
    bodies = [*(body.format(i + 1) for i in range(count)), "y = Neg(x)"]
    functions = " ".join(f"{FUNCTION} F{i} (x) => (y) {{ {b} }}" for i, b in enumerate(bodies))
    assert cause in refusal(
        server, save(f"g (float[3] x) => (y) {{ y = local.F0(x) }} {functions}")
    )


def test_a_branch_is_taken_when_its_condition_is_known(server, save):
    model = save("""g (float[3] x, bool flag) => (y) {
        y = If<then_branch = t () => (a) { a = Neg(late) },
               else_branch = e () => (b) { b = Abs(x) }>(flag)
        late = Add(x, x) }""")
    assert_match(server.run(model, X, bindings={"flag": np.True_}), [-2 * X])
    assert_match(server.run(model, X, bindings={"flag": np.False_}), [np.abs(X)])
    assert_match(server.run(model, X, np.True_), [-2 * X])


def test_an_input_with_an_initializer_is_a_constant_that_may_be_bound(server, save):
    model = save("g (float[3] x, float[3] w) => (y) { y = Mul(x, w) }", w=X)
    assert_match(server.run(model, X), [X * X])
    assert_match(server.run(model, X, bindings={"w": -X}), [-X * X])


@pytest.mark.parametrize("place", ["graph", "branch", "function"])
def test_a_file_of_too_many_nodes_is_refused(server, save, place):
    graph = onnx.GraphProto.FromString(b"\x0a\x00" * 1_000_001)
    model = onnx.load(save("g (float[3] x) => (y) { y = Relu(x) }"))
    if place == "graph":
        model.graph.MergeFrom(graph)
    elif place == "branch":
        model.graph.node[0].attribute.add().g.MergeFrom(graph)
    else:
        model.functions.add().node.extend(graph.node)
    assert "has more than 300000 nodes" in refusal(server, save(model))


def test_functions_that_multiply_a_long_attribute_are_refused(server, save):
    bodies = [f"t = local.F{i + 1}(x) y = local.F{i + 1}(t)" for i in range(12)] + ["y = Neg(x)"]
    functions = " ".join(f"{FUNCTION} F{i} (x) => (y) {{ {b} }}" for i, b in enumerate(bodies))
    model = onnx.load(save(f"g (float[3] x) => (y) {{ y = local.F0(x) }} {functions}"))
    model.functions[-1].attribute_proto.append(helper.make_attribute("note", "a" * (1 << 20)))
    assert "expand to more than 1024 MiB" in refusal(server, save(model))


def test_a_long_name_keeps_its_end(server, save):
    model = onnx.load(save("g (float[3] x) => (y) { y = Relu(x, x) }"))
    model.graph.node[0].name = "é" * 1000 + "z"
    assert refusal(server, save(model)).startswith(f"node '...{'é' * 255}z' (Relu)")


def test_a_huge_constant_is_not_worked_out_when_compiling(server, save):
    model = save("g () => (y) { y = ConstantOfShape(shape) }", shape=np.int64([1 << 20, 1 << 17]))
    assert "broadcast" in server.graph(model)
