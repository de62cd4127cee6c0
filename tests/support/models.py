from pathlib import Path

import onnx


def make_model(text, **weights):
    """From ONNX's text syntax, starting at the graph's inputs."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> test {text}')
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def write_model(path, text, **weights):
    onnx.save(make_model(text, **weights), path)
    return Path(path)
