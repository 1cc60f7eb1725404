"""The small models of these tests, as the bytes of a file."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from models import Model, floats, options, scales
from onnx import TensorProto, helper

WEIGHTS = floats(4, 3)


def finish(model, *outputs, **names):
    """Each keyword names a tensor."""
    for name, index in names.items():
        model.graph.tensors[index].name = name
    model.graph.outputs = list(outputs)
    return model.serialize()


def dense(weights=WEIGHTS):
    """y = x @ weights.T, with an open batch size."""
    model = Model()
    x = model.input(floats(1, 3))
    model.graph.tensors[x].shapeSignature = [-1, 3]
    y = model.add(
        "FULLY_CONNECTED", [x, weights, -1], options("FullyConnected"), [model.tensor(shape=(1, len(weights)))]
    )
    return finish(model, y, x=x, y=y)


def sum_and_difference(dtype="float32", quantization=None):
    model = Model()
    a, b = (model.input(np.zeros((2, 3), dtype), quantization) for _ in range(2))
    total = model.add("ADD", [a, b], options("Add"), [model.like(a, (2, 3))])
    difference = model.add("SUB", [a, b], options("Sub"), [model.like(a, (2, 3))])
    return finish(model, total, difference, a=a, b=b, total=total, difference=difference)


def quantized():
    return sum_and_difference("int8", scales(0.5, -3))


def pooled_frames(open_batch):
    """The mean of 49 frames, whose window would drop the last 41 of 90."""
    model = Model()
    x = model.input(floats(1, 49, 1, 1))
    model.graph.tensors[x].shapeSignature = [-1, 49, 1, 1] if open_batch else None
    window = options("Pool2D", padding=1, filterHeight=49, filterWidth=1, strideH=49, strideW=1)
    return finish(model, model.add("AVERAGE_POOL_2D", [x], window, [model.tensor(shape=(1, 1, 1, 1))]), x=x)


def oddly_named(*names):
    """One output for each name."""
    model = Model()
    x = model.input(floats(2))
    outputs = [model.add("NEG", [x]) for _ in names]
    for index, name in zip(outputs, names, strict=True):
        model.graph.tensors[index].name = name
    return finish(model, *outputs)


def unknown_operator():
    model = Model()
    return finish(model, model.add("Juggle", [model.input(floats(2))]))


def two_signatures():
    """'negate' and 'magnitude', each from 'value' to 'result'."""
    model, other = Model(), Model()
    other.file.operatorCodes = model.file.operatorCodes
    model.file.subgraphs.append(other.graph)
    model.file.signatureDefs = []
    for index, (part, name, operator) in enumerate([(model, "negate", "NEG"), (other, "magnitude", "ABS")]):
        value, result, signature = schema.TensorMapT(), schema.TensorMapT(), schema.SignatureDefT()
        value.name, value.tensorIndex = "value", part.input(floats(2))
        result.name, result.tensorIndex = "result", part.add(operator, [value.tensorIndex])
        part.graph.outputs = [result.tensorIndex]
        signature.signatureKey, signature.subgraphIndex = name, index
        signature.inputs, signature.outputs = [value], [result]
        model.file.signatureDefs.append(signature)
    return model.serialize()


def running_total():
    """A recurrent layer whose state, and output, is the sum of all inputs so far."""
    model = Model()
    x, state = model.input(floats(1, 2)), model.tensor(shape=(1, 2))
    model.graph.tensors[state].isVariable = True
    identity = np.eye(2, dtype=np.float32)
    y = model.add("RNN", [x, identity, identity, np.zeros(2, np.float32), state], options("RNN"))
    return finish(model, y, x=x, y=y)


def repeated_product(count):
    """x to the power of count + 1. Its time follows the cube of the matrix's side."""
    model = Model()
    x = y = model.input(floats(1, 1))
    for _ in range(count):
        y = model.add("BATCH_MATMUL", [y, x], options("BatchMatMul"))
    return finish(model, y, x=x, y=y)


def onnx_negation(element=TensorProto.FLOAT):
    x, y = (helper.make_tensor_value_info(name, element, ["batch", 3]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negation", [x], [y])
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()
