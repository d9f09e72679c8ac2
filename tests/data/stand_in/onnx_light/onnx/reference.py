from types import SimpleNamespace

import numpy as np
import onnx
import onnx_light

PLAIN = {"Abs": np.abs, "Neg": np.negative, "SequenceLength": lambda tensors: np.array(len(tensors))}


class ReferenceEvaluator:
    def __init__(self, model, cpu_execution):
        assert cpu_execution["affinity_policy"] == "none"
        if not onnx_light.is_set_up:
            onnx_light.take_an_hour()
            onnx_light.is_set_up = True
        self.graph = onnx.load_from_string(model).graph
        self.cpu_execution_resolution = SimpleNamespace(effective_threads=cpu_execution["num_threads"])

    def used_kernels(self):
        return [f"ai.onnx:{node.op_type}" for node in self.graph.node]

    def run(self, names, feeds):
        values = {name: getattr(value, "array", value) for name, value in feeds.items()}
        for node in self.graph.node:
            if node.op_type not in PLAIN:
                raise ValueError(f"RunNode: unsupported op_type '{node.op_type}'")
            if node.op_type in onnx_light.optimised:
                onnx_light.optimised[node.op_type](self)
            values[node.output[0]] = PLAIN[node.op_type](values[node.input[0]])
        return [values[output.name] for output in self.graph.output]
