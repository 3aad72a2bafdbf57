"""What usual CNNs have between their convs stays in the job, on the first presets too."""

import re
from functools import partial

import numpy as np
import pytest

from tests.golden.exact import Graph, uniform, weights

CHANNELS = 24  # Not a whole number of vectors.


def between_convs(middle, shape=(1, 8, 10, 12), channels_after=CHANNELS):
    g = Graph(shape)
    g.conv(middle(g, g.conv("x", shape[1], CHANNELS)), channels_after, 16)
    return g


def for_each_channel(seed, around=0.0, bound=0.5):
    return around + uniform(seed, (CHANNELS, 1, 1), bound)


def batch_norm(g, x):
    centres = {"scale": 1, "bias": 0, "mean": 0, "variance": 1}
    figures = [for_each_channel(name, around).ravel() for name, around in centres.items()]
    return g.node("BatchNormalization", x, *figures)


def preactivation(g, x):
    return g.node("Add", x, g.conv(g.node("Relu", batch_norm(g, x)), CHANNELS, CHANNELS))


def scale_and_bias_after_relu(g, x):
    scaled = g.node("Mul", g.node("Relu", x), for_each_channel("scale", 0, 2))
    return g.node("Sub", for_each_channel("bias"), scaled)


def norm_after_transposed_conv(g, x):
    kernel = weights("up", (CHANNELS, CHANNELS, 3, 3))
    return g.node("Relu", batch_norm(g, g.node("ConvTranspose", x, kernel, strides=[2, 2])))


def prelu(g, x, around):
    return g.node("PRelu", x, for_each_channel("slopes", around))


def prelu_by_where(g, x):
    return g.node("Where", g.node("Greater", x, 0.0), x, g.node("Mul", x, for_each_channel("a")))


def prelu_by_max(g, x):
    return g.node("Max", x, g.node("Mul", x, for_each_channel("a")))


def prelu_by_relus(g, x):
    negative = g.node("Mul", g.node("Relu", g.node("Neg", x)), for_each_channel("a"))
    return g.node("Sub", g.node("Relu", x), negative)


def linear_on_channels_last(g, x):
    x = g.linear(g.node("Transpose", x, perm=[0, 2, 3, 1]), CHANNELS, 40)
    return g.node("Transpose", g.linear(g.silu(x), 40, CHANNELS), perm=[0, 3, 1, 2])


def mean_of_each_axis(g, x):
    return g.node("ReduceMean", g.node("ReduceMean", x, axes=[3]), axes=[2])


def mean_of_flat_pixels(g, x):
    mean = g.node("ReduceMean", g.node("Reshape", x, np.int64([1, CHANNELS, -1])), axes=[2])
    return g.node("Reshape", mean, np.int64([1, CHANNELS, 1, 1]))


def resize(g, x, rows, cols, **mode):
    return g.node("Resize", x, "", np.float32([1, 1, rows, cols]), **mode)


def two_upsamplings(g, x):
    return resize(g, resize(g, x, 2, 1, mode="nearest"), 1, 3, mode="linear")


def channel_shuffle(g, x, groups):
    x = g.node("Reshape", x, np.int64([1, groups, -1, 10, 12]))
    x = g.node("Transpose", x, perm=[0, 2, 1, 3, 4])
    return g.node("Reshape", x, np.int64([1, -1, 10, 12]))


def one_node(operator, **attributes):
    return lambda g, x: g.node(operator, x, **attributes)


def gate(g, x, pool):
    factors = g.node("Sigmoid", g.conv(g.node(pool, x), CHANNELS, CHANNELS, size=1))
    return g.node("Mul", x, factors)


def dilated(g, x):
    kernel = weights("dilated", (CHANNELS, CHANNELS, 3, 3))
    return g.node("Conv", x, kernel, dilations=[70, 3], pads=[70, 3] * 2)


def patches():
    g = Graph((1, 3, 130, 130))
    x = g.node("Conv", "x", weights("patches", (16, 3, 65, 65)), strides=[65, 65])
    g.conv(x, 16, 16, size=1)
    return g


def channels_last():
    g, x = Graph((1, 9, 7, CHANNELS)), "x"
    for name in "abc":
        x = g.conv(g.node("Transpose", x, perm=[0, 3, 1, 2]), CHANNELS, CHANNELS)
        x = g.node("Transpose", x, perm=[0, 2, 3, 1])
        x = g.node("Relu", g.node("Add", x, for_each_channel(name).ravel()))
    return g


def one_dimensional():
    g = Graph((1, 1, 4000))
    x = g.node("Relu", g.node("Conv", "x", weights("frames", (16, 1, 400)), strides=[100]))
    x = g.node("AveragePool", x, kernel_shape=[3], pads=[1, 1])
    x = g.node("MaxPool", x, kernel_shape=[2], strides=[2])
    x = g.node("PRelu", x, uniform("slopes", (16, 1), 0.5))
    for mode in ("nearest", "linear"):
        x = g.node("Resize", x, "", np.float32([1, 1, 2]), mode=mode)
    x = g.node("ConvTranspose", x, weights("up", (16, 16, 4)), strides=[2])
    g.node("Conv", x, weights("last", (8, 16, 3)))
    return g


ALIGNED = {"mode": "linear", "coordinate_transformation_mode": "align_corners"}
SAME_SHAPE = {
    "preactivation": preactivation,
    "scale and bias after a relu": scale_and_bias_after_relu,
    "norm after a transposed conv": norm_after_transposed_conv,
    "prelu": partial(prelu, around=0.1),
    "prelu with slopes past one": partial(prelu, around=1),
    "prelu by where": prelu_by_where,
    "prelu by max": prelu_by_max,
    "prelu by relus": prelu_by_relus,
    "linear on channels last": linear_on_channels_last,
    "mean of each axis": mean_of_each_axis,
    "mean of flat pixels": mean_of_flat_pixels,
    "sum of pixels": lambda g, x: g.node("ReduceSum", x, np.int64([2, 3])),
    "bilinear": partial(resize, rows=2, cols=2, mode="linear"),
    "bilinear with aligned corners": partial(resize, rows=3, cols=1.5, **ALIGNED),
    "nearest on one axis": partial(resize, rows=1, cols=2, mode="nearest"),
    "nearest by a fraction": partial(resize, rows=1.5, cols=2.5, mode="nearest"),
    "two upsamplings": two_upsamplings,
    "shuffle of two groups": partial(channel_shuffle, groups=2),
    "shuffle of three groups": partial(channel_shuffle, groups=3),
    "pixels folded anew": lambda g, x: g.node("Reshape", x, np.int64([1, CHANNELS, 6, 20])),
    "average without padding": one_node("AveragePool", kernel_shape=[3, 5], pads=[1, 2] * 2),
}
GRAPHS = {name: partial(between_convs, middle) for name, middle in SAME_SHAPE.items()} | {
    "pixel shuffle": lambda: between_convs(
        one_node("DepthToSpace", blocksize=2, mode="CRD"), channels_after=6
    ),
    "depth to space": lambda: between_convs(
        one_node("DepthToSpace", blocksize=2), channels_after=6
    ),
    "space to depth": lambda: between_convs(
        one_node("SpaceToDepth", blocksize=2), channels_after=96
    ),
    "global average": lambda: between_convs(
        partial(gate, pool="GlobalAveragePool"), (1, 8, 300, 9)
    ),
    "global maximum": lambda: between_convs(partial(gate, pool="GlobalMaxPool"), (1, 8, 300, 9)),
    "wide dilation": lambda: between_convs(dilated, (1, 8, 150, 8)),
    "nearest by 32": lambda: between_convs(partial(resize, rows=32, cols=32), (1, 8, 2, 2)),
    "nearest by 4 and 8": lambda: between_convs(
        lambda g, x: resize(g, resize(g, x, 4, 4), 8, 8), (1, 8, 2, 2)
    ),
    "large patches": patches,
    "channels last": channels_last,
    "one dimension": one_dimensional,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_it_is_one_accurate_job_with_the_same_bytes_on_the_rtl(name, subject_of):
    subject = subject_of(GRAPHS[name]())
    narrow = subject.build(target="pynq-z2")
    checked_db = float(re.search(r"SQNR of ([\d.]+) dB", narrow.summary)[1])
    wide = subject.build("--goal-sqnr", checked_db + 1)  # Which takes wide arithmetic.
    for built in (narrow, wide):
        assert built.sqnr_db > 28
        assert built.is_one_job, built.summary
        np.testing.assert_array_equal(subject.run(built.bundle, "--device", "rtl"), built.output)
