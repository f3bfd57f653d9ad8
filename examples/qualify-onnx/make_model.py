"""Writes model.onnx, a stack of random layers, and a frame to send to it.

pip install onnx onnxruntime && python make_model.py [LAYERS]
"""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH = 256
LAYERS = int(sys.argv[1]) if sys.argv[1:] else 8

random, steps = np.random.default_rng(0), []
for i in range(LAYERS):
    steps.append(helper.make_node("MatMul", [f"x{i}", "weights"], [f"y{i}"]))
    steps.append(helper.make_node("Tanh", [f"y{i}"], [f"x{i + 1}"]))
weights, frame = random.normal(scale=0.1, size=(2, WIDTH, WIDTH)).astype(np.float32)
given, result = (
    helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [None, WIDTH]) for i in (0, LAYERS)
)
graph = helper.make_graph(
    steps, "stack", [given], [result], [numpy_helper.from_array(weights, "weights")]
)
opsets = [helper.make_opsetid("", 17)]
onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "model.onnx")
frame.tofile("frame.bin")
