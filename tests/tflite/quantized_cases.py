"""Quantized layers, in each of TFLite's schemes."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.tflite.files import RELU, RELU6, SAME, TANH, VALID, Graph
from tests.tflite.float_cases import ints

SCHEMES = ("int8", "uint8", "int16")
IMAGE = 1, 9, 10, 8


class Quantized(Graph):
    """A format is given by the largest real number that it holds, and int8's zero point."""

    def __init__(self, scheme):
        super().__init__()
        self.dtype, self.random = np.dtype(scheme), np.random.default_rng(0)

    def format(self, top, zero=-20):
        if self.dtype == "int16":
            return {"dtype": self.dtype, "scale": top / 32767}
        return {
            "dtype": self.dtype,
            "scale": top / (127 - zero),
            "zero": zero + (128 if self.dtype == "uint8" else 0),
        }

    def given(self, *shape):
        return self.input(*(shape or IMAGE), **self.format(2))

    def result(self, top=2, zero=-20):
        return self.tensor(**self.format(top, zero))

    def fraction(self, steps, zero):
        """The fixed format of a sigmoid, softmax or tanh."""
        if self.dtype == "int16":
            return self.tensor(self.dtype, scale=2**-15)
        return self.tensor(
            self.dtype, scale=1 / steps, zero=zero + (128 if self.dtype == "uint8" else 0)
        )

    def numbers(self, *shape):
        limits = np.iinfo(self.dtype)
        return self.tensor(
            shape=shape,
            data=self.random.integers(limits.min, limits.max, shape, self.dtype),
            **self.format(1),
        )

    def parameters(self, x, shape, axis=0):
        outputs, is_old = shape[axis], self.dtype == "uint8"
        scales = (
            self.random.uniform(0.5, 1, 1 if is_old else outputs)
            / 127
            / np.sqrt(np.prod(shape) / outputs)
        )
        weights = self.random.integers(-127, 128, shape) + (131 if is_old else 0)
        weights = self.constant(
            np.uint8(weights.clip(0, 255)) if is_old else np.int8(weights),
            scale=scales,
            zero=131 * is_old,
            axis=axis,
        )
        steps = scales * self.own.tensors[x].quantization.scale
        bias = (self.random.normal(0, 0.2, outputs) / steps).astype(
            "i8" if self.dtype == "int16" else "i4"
        )
        return weights, self.constant(bias, scale=steps)

    def parameters_of_gate(self, x):
        """An LSTM's weights have one scale."""
        scale = self.random.uniform(0.003, 0.006)
        weights = self.constant(np.int8(self.random.integers(-127, 128, (8, 8))), scale=scale)
        step = scale * self.own.tensors[x].quantization.scale
        return weights, self.constant(np.int32(self.random.normal(0, 0.3, 8) / step), scale=step)

    def conv(self, x, inputs=8, outputs=8, size=3, stride=1, activation=0, out=None):
        return self.op(
            "CONV_2D",
            x,
            *self.parameters(x, (outputs, size, size, inputs)),
            out=out or self.result(),
            options="Conv2D",
            strideH=stride,
            strideW=stride,
            fusedActivationFunction=activation,
        )

    def dense(self, x, inputs, outputs=12):
        return self.op(
            "FULLY_CONNECTED",
            x,
            *self.parameters(x, (outputs, inputs)),
            out=self.result(),
            options="FullyConnected",
        )


def pool(name, padding):
    return lambda q, x: q.op(
        name,
        x,
        out=q.result(),
        options="Pool2D",
        padding=padding,
        strideH=2,
        strideW=2,
        filterHeight=3,
        filterWidth=3,
    )


def resize(name, options):
    return lambda q, x: q.op(
        name, x, ints(18, 20), out=q.result(), options=options, halfPixelCenters=True
    )


def padding(*pairs):
    return lambda q, x: q.op("PAD", x, ints(*pairs).reshape(4, 2), out=q.result())


def transposed_conv(q, x):
    weights, bias = q.parameters(x, (8, 3, 3, 8))
    return q.op(
        "TRANSPOSE_CONV",
        ints(1, 18, 20, 8),
        weights,
        x,
        bias,
        out=q.result(),
        options="TransposeConv",
        strideH=2,
        strideW=2,
    )


def squeeze_and_excite(q, x):
    mean = q.op("MEAN", x, ints(1, 2), out=q.result(1), options="Reducer", keepDims=True)
    return q.op("MUL", x, mean, out=q.result(1), options="Mul")


# Each makes an image of the image x, which has the format of `result`. The accelerator runs all.
LAYERS = {
    "conv": lambda q, x: q.conv(x, stride=2, activation=RELU),
    "conv with ReLU6": lambda q, x: q.conv(x, activation=RELU6, out=q.result(6, -128)),
    "depthwise": lambda q, x: q.op(
        "DEPTHWISE_CONV_2D",
        x,
        *q.parameters(x, (1, 3, 3, 8), 3),
        out=q.result(),
        options="DepthwiseConv2D",
        strideH=1,
        strideW=1,
        depthMultiplier=1,
    ),
    "transposed conv": transposed_conv,
    "max pool": pool("MAX_POOL_2D", SAME),
    "average pool": pool("AVERAGE_POOL_2D", VALID),
    "padded average pool": pool("AVERAGE_POOL_2D", SAME),
    "bilinear": resize("RESIZE_BILINEAR", "ResizeBilinear"),
    "nearest": resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
    "add": lambda q, x: q.op(
        "ADD",
        x,
        q.op("RELU", x, out=q.result()),
        out=q.result(3),
        options="Add",
        potScaleInt16=False,
    ),
    "subtract": lambda q, x: q.op(
        "SUB",
        x,
        q.op("RELU", x, out=q.result()),
        out=q.result(1),
        options="Sub",
        potScaleInt16=False,
    ),
    "add a bias": lambda q, x: q.op(
        "ADD", x, q.numbers(8), out=q.result(3), options="Add", potScaleInt16=False
    ),
    "scale channels": lambda q, x: q.op("MUL", x, q.numbers(8), out=q.result(), options="Mul"),
    "squeeze and excite": squeeze_and_excite,
    "prelu": lambda q, x: q.op("PRELU", x, q.numbers(1, 1, 8), out=q.result(3, 0)),
    "leaky ReLU": lambda q, x: q.op(
        "LEAKY_RELU", x, out=q.result(), options="LeakyRelu", alpha=0.2
    ),
    "hard swish": lambda q, x: q.op("HARD_SWISH", x, out=q.result()),
    "sigmoid": lambda q, x: q.op("LOGISTIC", x, out=q.fraction(256, -128)),
    "tanh": lambda q, x: q.op("TANH", x, out=q.fraction(128, 0)),
    "requantize": lambda q, x: q.op("QUANTIZE", x, out=q.result(1.3, 7)),
    "pad": padding(0, 0, 1, 2, 0, 1, 0, 0),
    "pad channels": padding(0, 0, 0, 0, 0, 0, 3, 5),
    "concat": lambda q, x: q.op(
        "CONCATENATION",
        x,
        q.op("RELU", x, out=q.result()),
        out=q.result(),
        options="Concatenation",
        axis=3,
    ),
    "pixel shuffle": lambda q, x: q.op(
        "DEPTH_TO_SPACE", x, out=q.result(), options="DepthToSpace", blockSize=2
    ),
}


def lstm(q):
    x = q.given(1, 6, 8)
    on_input, biases = zip(*(q.parameters_of_gate(x) for _ in range(4)), strict=True)
    hidden = q.tensor("i1", (1, 8), scale=1 / 128, zero=-1, isVariable=True)
    memory = q.tensor("i2", (1, 8), scale=2**-11, isVariable=True)
    on_hidden = [q.parameters_of_gate(hidden)[0] for _ in range(4)]
    y = q.op(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        x,
        *on_input,
        *on_hidden,
        *[None] * 3,
        *biases,
        None,
        None,
        hidden,
        memory,
        *[None] * 4,
        out=q.tensor("i1", scale=1 / 128, zero=-1),
        options="UnidirectionalSequenceLSTM",
        fusedActivationFunction=TANH,
    )
    sums = [q.tensor("i2", scale=2**-12) for _ in range(4)]
    q.own.operators[-1].intermediates = [*sums, q.tensor("i1", scale=1 / 128, zero=-1)]
    return y


def four_bit_weights(q):
    x = q.given(3, 8)
    packed = q.random.integers(0, 256, 24, "u1")
    weights = q.tensor(schema.TensorType.INT4, (6, 8), data=packed, scale=0.05)
    return q.op("FULLY_CONNECTED", x, weights, None, out=q.result(), options="FullyConnected")


# These are of int8, with the most steps by which each may differ.
OTHERS = {
    "dense": (lambda q: q.dense(q.given(3, 40), 40), 1),
    "four-bit weights": (four_bit_weights, 1),
    "softmax": (
        lambda q: q.op(
            "SOFTMAX", q.given(4, 10), out=q.fraction(256, -128), options="Softmax", beta=2
        ),
        1,
    ),
    "matmul": (
        lambda q: q.op(
            "BATCH_MATMUL",
            q.given(2, 5, 6),
            q.given(2, 6, 7),
            out=q.result(9),
            options="BatchMatMul",
        ),
        1,
    ),
    "subtract inputs": (
        lambda q: q.op("SUB", q.given(), q.given(), out=q.result(4), options="Sub"),
        1,
    ),
    "to uint8": (lambda q: q.op("QUANTIZE", q.given(), out=q.tensor("u1", scale=0.02, zero=90)), 1),
    "argmax": (
        lambda q: q.op(
            "ARG_MAX",
            q.given(),
            ints(3),
            out="i8",
            options="ArgMax",
            outputType=schema.TensorType.INT64,
        ),
        0,
    ),
    "lstm": (lstm, 2),
}
