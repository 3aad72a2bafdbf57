"""Small models that ask for absurd sizes or amounts of work."""

import numpy as np
import pytest

from tests.support.model_server import RefusedError

LOWEST, HIGHEST, WIDE = -(2**63), 2**63 - 1, 2**15
POOL = f"MaxPool<kernel_shape = [{WIDE}, {WIDE}], pads = [{WIDE - 1}, {WIDE - 1}, 0, 0]>(w)"
CONSTANTS = {
    "w": np.ones((1, 1, 1, 1), np.float32),
    "zero": np.int64(0),
    "one": np.int64(1),
    "many": np.int64(1 << 24),
    "sizes": np.int64([1, 1, 2, LOWEST]),
    "five": np.int64([5]),
}
NEGATIONS = " ".join(f"n{k + 1} = Neg(n{k})" for k in range(4))


def graph(server, save, nodes):
    return server.graph(save(f"g (float[1,1,2,2] x) => (y) {{ {nodes} }}", **CONSTANTS))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        (f"y = LRN<size = {LOWEST}>(x)", "expected 1 or more neighbouring channels"),
        ("y = Resize(x, , , sizes)", "can't resize axis 3"),
        ("y = LpPool<kernel_shape = [2]>(x)", "expected a batch, channels and 1 spatial axes"),
        (
            f"y = ConvTranspose<output_padding = [{HIGHEST - 2}, 0], output_shape = [2, 2]>(x, w)",
            "too large for a window",
        ),
        (
            f'y = Einsum<equation = "{",".join(["..."] * 65)}">({", ".join("x" * 65)})',
            "expected at most 64 operands",
        ),
        ("r = Range(zero, many, one) y = Reshape(x, r)", "a list of at most 65536 integers"),
        (f"p = {POOL} y = OneHot(one, p, w2) w2 = Concat<axis = 0>(five, five)", "too much work"),
        (
            f"n0 = Range(zero, many, one) {NEGATIONS} m = ReduceMin(n4) y = Expand(x, m)",
            "too much work",
        ),
    ],
)
def test_an_extreme_argument_is_refused(server, save, nodes, cause):
    with pytest.raises(RefusedError, match=cause):
        graph(server, save, nodes)


def test_a_pool_of_a_constant_with_a_huge_window_is_left_to_run(server, save):
    assert "pool(" in graph(server, save, f"y = {POOL}")


def test_a_sort_of_a_long_constant_is_left_to_run(server, save):
    model = save(
        "g () => (y) { c = ConstantOfShape(length) y, i = TopK(c, k) }",
        length=np.int64([1 << 19]),
        k=np.int64([1]),
    )
    assert "sort(" in server.graph(model)
