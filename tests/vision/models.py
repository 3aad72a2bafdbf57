"""Models whose outputs a test chooses, and photos to give them."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

HEIGHT, WIDTH = 64, 96
CLASSES = ["cat", "dog", "traffic light"]


def _save(path, nodes, image_shape, outputs, constants):
    def port(name, dtype, shape):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)

    graph = helper.make_graph(
        nodes,
        "vision",
        [port("image", np.dtype("f4"), image_shape)],
        [port(*output) for output in outputs],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opset = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opset, ir_version=8), path)
    return path


def mirror(path, shape=(1, 3, HEIGHT, WIDTH)):
    """Gives its input."""
    nodes = [helper.make_node("Identity", ["image"], ["same"])]
    return _save(path, nodes, shape, [("same", np.dtype("f4"), shape)], {})


def scripted(path, *tables):
    """Gives row k of each table for a photo whose brightest value is k."""
    nodes = [
        helper.make_node("ReduceMax", ["image"], ["brightest"], keepdims=0),
        helper.make_node("Mul", ["brightest", "levels"], ["level"]),
        helper.make_node("Round", ["level"], ["whole"]),
        helper.make_node("Cast", ["whole"], ["row"], to=onnx.TensorProto.INT64),
        *(helper.make_node("Gather", [f"t{i}", "row"], [f"y{i}"]) for i in range(len(tables))),
    ]
    outputs = [(f"y{i}", table.dtype, table.shape[1:]) for i, table in enumerate(tables)]
    constants = {"levels": np.float32(255), **{f"t{i}": table for i, table in enumerate(tables)}}
    return _save(path, nodes, (1, 3, HEIGHT, WIDTH), outputs, constants)


def flat_photo(path, level, width, height):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (width, height), (level,) * 3).save(path)
    return path


def scene(width, height):
    """Smooth, different in each channel, and within the colours that YUV can hold."""
    y, x = np.mgrid[:height, :width] / np.reshape([height, width], (2, 1, 1))
    waves = [np.sin(5 * x + y), np.cos(4 * y - 2 * x), np.sin(6 * x * y + 2)]
    return (128 + 90 * np.stack(waves, -1)).round().astype(np.uint8)
