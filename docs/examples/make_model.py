"""Writes model.onnx: a small network of two layers, for any number of rows."""

import numpy as np
import onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 18]>
    network (float[batch, 256] X) => (float[batch, 10] Y) {
        sums = MatMul(X, first)
        hidden = Relu(sums)
        scores = MatMul(hidden, second)
        Y = Softmax(scores)
    }
""")
random = np.random.default_rng(0)
for name, shape in (("first", (256, 512)), ("second", (512, 10))):
    weights = random.normal(0, 0.05, shape).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
onnx.save(model, "model.onnx")
