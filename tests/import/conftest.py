import itertools

import onnx
import onnx.parser
import pytest


@pytest.fixture
def save(tmp_path):
    """Saves a model, or a graph in ONNX's text with any functions after it, and gives its path."""
    numbers = itertools.count()

    def save(model, opset=21, **initializers):
        if isinstance(model, str):
            opsets = f'["" : {opset}, "local" : 1, "com.microsoft" : 1]'
            model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {opsets}> {model}")
        for name, array in initializers.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        path = tmp_path / f"model_{next(numbers)}.onnx"
        path.write_bytes(model.SerializeToString())
        return path

    return save
