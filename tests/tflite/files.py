"""Writes TFLite files with LiteRT's own schema, and runs them on its reference kernels."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4
SAME, VALID = 0, 1


class Graph:
    """Its tensors are numbers. An array as an operand becomes a constant, and None is left out."""

    def __init__(self, parent=None):
        self.model = (
            parent.model
            if parent
            else schema.ModelT(
                version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
            )
        )
        self.own = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.number = len(self.model.subgraphs)
        self.model.subgraphs.append(self.own)

    def tensor(self, dtype="f4", shape=(), scale=None, zero=0, axis=0, data=None, **fields):
        kind = (
            dtype
            if isinstance(dtype, int)
            else getattr(schema.TensorType, np.dtype(dtype).name.upper())
        )
        name = f"g{self.number}/t{len(self.own.tensors)}"
        tensor = schema.TensorT(**{"shape": list(shape), "type": kind, "name": name, **fields})
        if scale is not None:
            scales = np.float32(np.atleast_1d(scale))
            zeros = np.broadcast_to(np.int64(zero), scales.shape).copy()
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=zeros, quantizedDimension=axis
            )
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=np.frombuffer(data.tobytes(), "u1")))
        self.own.tensors.append(tensor)
        return len(self.own.tensors) - 1

    def input(self, *shape, dtype="f4", **fields):
        self.own.inputs.append(self.tensor(dtype, shape, **fields))
        return self.own.inputs[-1]

    def constant(self, array, **fields):
        return self.tensor(array.dtype, array.shape, data=array, **fields)

    def op(self, name, *operands, out=None, options=None, custom=None, **fields):
        """`out` has the outputs, or a type for one. `options` names the table of the `fields`."""
        inputs = [
            -1 if x is None else x if isinstance(x, int) else self.constant(np.asarray(x))
            for x in operands
        ]
        if not isinstance(out, list | int):
            out = self.tensor(out or self.own.tensors[inputs[0]].type)
        code = getattr(schema.BuiltinOperator, "CUSTOM" if custom is not None else name)
        self.model.operatorCodes.append(
            schema.OperatorCodeT(
                deprecatedBuiltinCode=min(code, 127),
                builtinCode=code,
                version=2 if name == "BROADCAST_TO" else 1,
                customCode=name if custom is not None else None,
            )
        )
        operator = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes) - 1,
            inputs=inputs,
            outputs=out if isinstance(out, list) else [out],
        )
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        if custom is not None:
            operator.customOptions = list(custom)
        self.own.operators.append(operator)
        return out

    def gives(self, outputs):
        self.own.outputs = outputs if isinstance(outputs, list) else [outputs]
        return self

    def packed(self):
        return pack(self.model)


def built(build, graph=None):
    graph = graph or Graph()
    return graph.gives(build(graph))


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def interpreter(content, resolver=OpResolverType.BUILTIN_REF, **options):
    loaded = Interpreter(model_content=content, experimental_op_resolver_type=resolver, **options)
    loaded.allocate_tensors()
    return loaded


def invoke(loaded, inputs):
    for port, array in zip(loaded.get_input_details(), inputs, strict=True):
        loaded.set_tensor(port["index"], array)
    loaded.invoke()
    return [loaded.get_tensor(port["index"]) for port in loaded.get_output_details()]


def random_inputs(loaded, seed=0):
    """Floats about zero, quantized tensors over all their levels, and other integers up to 2."""
    random, arrays = np.random.default_rng(seed), []
    for port in loaded.get_input_details():
        dtype, shape = np.dtype(port["dtype"]), port["shape"]
        if dtype.kind == "f":
            arrays.append(np.asarray(random.normal(0, 1, shape), dtype))
        elif port["quantization"][0]:
            arrays.append(
                random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
            )
        else:
            arrays.append(
                np.asarray(random.integers(0, 2 if dtype.kind == "b" else 3, shape), dtype)
            )
    return arrays
