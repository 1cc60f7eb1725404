"""ONNX models in the text syntax, and their comparison with ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from numpy.testing import assert_allclose, assert_array_equal

import weft_inference as weft


def parse(text, opset=21, **constants):
    """Keywords become initialisers, and outputs get their types."""
    opsets = f'["" : {opset}, "local" : 1, "com.microsoft" : 1]'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {opsets}> {text}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    inferred = onnx.shape_inference.infer_shapes(model)
    for output, typed in zip(model.graph.output, inferred.graph.output, strict=True):
        output.type.tensor_type.elem_type = typed.type.tensor_type.elem_type or onnx.TensorProto.FLOAT
    return model


def opened(model, **options):
    return weft.Model(model.SerializeToString(), **options)


def assert_like_onnxruntime(model, *feeds, tolerance=2e-5):
    """Each feed is a list of inputs. All run on one open model."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    theirs = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    ours = opened(model, threads=1)
    for feed in feeds:
        named = {port.name: np.asarray(value) for port, value in zip(theirs.get_inputs(), feed, strict=True)}
        for got, wanted in zip(ours.run(named).values(), theirs.run(None, named), strict=True):
            assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
            if wanted.dtype.kind == "f":
                assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)
            else:
                assert_array_equal(got, wanted)
