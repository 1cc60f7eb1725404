"""Builds small ONNX models, and opens them in ONNX Runtime with or without Weft's provider."""

import os
import zlib
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = Path(os.environ.get("WEFT_BUILD", ROOT / "build")).resolve() / "libweft_ort.so"
NAME = "WeftExecutionProvider"
OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1), helper.make_opsetid("ai.onnx.ml", 1)]

ort.register_execution_provider_library("weft", str(LIBRARY))


def floats(*shape, seed=0):
    """Values that depend on the arguments alone, so that each test sees the same ones in any order."""
    return np.random.default_rng(zlib.crc32(repr((shape, seed)).encode())).uniform(-1, 1, shape).astype(np.float32)


class Graph:
    """Values are names. An array among a node's inputs becomes an initialiser."""

    def __init__(self, prefix="v"):
        self.prefix, self.count = prefix, 0
        self.nodes, self.inputs, self.initializers, self.declared, self.feed = [], [], [], [], {}

    def name(self):
        self.count += 1
        return f"{self.prefix}{self.count}"

    def input(self, array, shape=None):
        """Without `shape`, every dimension is open."""
        name, array = self.name(), np.asarray(array)
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element, shape or [None] * array.ndim))
        self.feed[name] = array
        return name

    def constant(self, array):
        self.initializers.append(numpy_helper.from_array(np.asarray(array), self.name()))
        return self.initializers[-1].name

    def add(self, operator, *inputs, results=1, **attributes):
        domain, _, operator = operator.rpartition(".")
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        outputs = [self.name() for _ in range(results)]
        self.nodes.append(helper.make_node(operator, names, outputs, name=outputs[0], domain=domain, **attributes))
        return outputs[0] if results == 1 else outputs

    def proto(self, *outputs):
        """Unless they are given, the outputs are the last node's."""
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs or self.nodes[-1].output]
        return helper.make_graph(
            self.nodes, self.prefix, self.inputs, ports, self.initializers, value_info=self.declared
        )

    def model(self, *outputs):
        return helper.make_model(self.proto(*outputs), opset_imports=OPSETS, ir_version=10)

    def declare(self, name, shape):
        self.declared.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))


def open_session(model, weft=None, threads=1):
    """`model` is a proto or a path, and `weft` the provider's options, or None for a session without it."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if weft is None:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    else:
        options.add_provider_for_devices([device for device in ort.get_ep_devices() if device.ep_name == NAME], weft)
    source = model if isinstance(model, Path) else model.SerializeToString()
    return ort.InferenceSession(source, options, enable_fallback=False)


def assignment(session):
    """The operators of each of Weft's parts, and those left to ONNX Runtime, as the host tells it."""
    parts, left = [], []
    for group in session.get_provider_graph_assignment_info():
        operators = sorted(node.op_type for node in group.get_nodes())
        if group.ep_name == NAME:
            parts.append(operators)
        else:
            left += operators
    return sorted(parts), sorted(left)


def assert_same(got, wanted, tolerance=1e-4):
    for a, b in zip(got, wanted, strict=True):
        np.testing.assert_equal((a.shape, a.dtype), (b.shape, b.dtype))
        np.testing.assert_allclose(a.astype(float), b.astype(float), rtol=tolerance, atol=tolerance)
