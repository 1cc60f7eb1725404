"""The same few operations, written into an ONNX file or a TFLite one. Tensors are [rows, width, channels]."""

import itertools

import numpy as np
from models import SAME, Model, ints, options
from onnx import TensorProto, helper, numpy_helper

# For each operation, its name in ONNX and in TFLite.
NAMES = {
    "abs": ("Abs", "ABS"),
    "add": ("Add", "ADD"),
    "divide": ("Div", "DIV"),
    "max": ("ReduceMax", "REDUCE_MAX"),
    "maximum": ("Max", "MAXIMUM"),
    "mean": ("ReduceMean", "MEAN"),
    "minimum": ("Min", "MINIMUM"),
    "multiply": ("Mul", "MUL"),
    "negate": ("Neg", "NEG"),
    "relu": ("Relu", "RELU"),
    "sigmoid": ("Sigmoid", "LOGISTIC"),
    "sqrt": ("Sqrt", "SQRT"),
    "subtract": ("Sub", "SUB"),
    "tanh": ("Tanh", "TANH"),
}


def longs(*values):
    return np.array(values, np.int64)


class Onnx:
    """Values are names. Counts are int32 [1], and flags bool [1]."""

    def __init__(self, numbers=None):
        self.numbers = numbers or itertools.count()
        self.nodes, self.inputs, self.constants = [], [], []

    def name(self):
        return f"v{next(self.numbers)}"

    def input(self, dtype, shape):
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(self.name(), element, shape))
        return self.inputs[-1].name

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(array, self.name()))
        return self.constants[-1].name

    def nodes_of(self, operator, inputs, count, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        outputs = [self.name() for _ in range(count)]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def node(self, operator, *inputs, **attributes):
        return self.nodes_of(operator, inputs, 1, **attributes)[0]

    def graph(self, results, flags=()):
        """A body must compute each of its results itself."""
        kinds = [(TensorProto.BOOL, flags), (TensorProto.FLOAT, results)]
        outputs = [
            helper.make_tensor_value_info(self.node("Identity", x), kind, None) for kind, xs in kinds for x in xs
        ]
        return helper.make_graph(self.nodes, self.name(), self.inputs, outputs, self.constants)

    def file(self, results):
        opsets = [helper.make_opsetid("", 21)]
        return helper.make_model(self.graph(results), ir_version=10, opset_imports=opsets).SerializeToString()

    def apply(self, operation, *operands):
        return self.node(NAMES[operation][0], *operands)

    def reduce(self, operation, x, axes):
        return self.node(NAMES[operation][0], x, longs(*axes))

    def greater(self, a, b):
        return self.node("Greater", a, b)

    def softmax(self, x):
        return self.node("Softmax", x)

    def dense(self, x, weights, bias):
        return self.node("Add", self.node("MatMul", x, weights.T.copy()), bias)

    def matmul(self, a, b):
        return self.node("MatMul", a, b)

    def transpose(self, x, order):
        return self.node("Transpose", x, perm=order)

    def reshape(self, x, shape):
        return self.node("Reshape", x, longs(*shape))

    def concatenate(self, parts, axis):
        return self.node("Concat", *parts, axis=axis)

    def tile(self, x, repeats):
        return self.node("Tile", x, longs(*repeats))

    def pad(self, x, before, after):
        return self.node("Pad", x, longs(*before, *after))

    def slide(self, operator, x, *weights, **attributes):
        image = self.node("Unsqueeze", self.transpose(x, [2, 0, 1]), longs(0))
        y = self.node(operator, image, *weights, auto_pad="SAME_UPPER", **attributes)
        return self.transpose(self.node("Squeeze", y, longs(0)), [1, 2, 0])

    def convolve(self, x, weights, bias, stride):
        return self.slide("Conv", x, weights.transpose(0, 3, 1, 2).copy(), bias, strides=[stride, 1])

    def max_pool(self, x, size):
        return self.slide("MaxPool", x, kernel_shape=[size, size])

    def row_count(self, x):
        return self.node("Cast", self.node("Shape", x, end=1), to=TensorProto.INT32)

    def first_rows(self, x, count):
        return self.node("Slice", x, ints(0), count)

    def rows_where(self, x, flags):
        return self.node("Gather", x, self.node("Squeeze", self.node("NonZero", flags), longs(0)))

    def branch(self, flag, arguments, shapes, count, bodies):
        """Each body takes a dialect and the arguments, whose `shapes` are given, and returns `count` tensors."""
        inner = [Onnx(self.numbers) for _ in bodies]
        first, second = (dialect.graph(body(dialect, arguments)) for dialect, body in zip(inner, bodies, strict=True))
        return self.nodes_of("If", [flag], count, then_branch=first, else_branch=second)

    def loop(self, turns, arguments, shapes, count, body):
        """The body's results replace the first `count` arguments."""
        inner = Onnx(self.numbers)
        inner.input(np.int64, [])
        goes_on = inner.input(bool, [])
        carried = [inner.input(np.float32, shape) for shape in shapes[:count]]
        graph = inner.graph(body(inner, carried + arguments[count:]), [goes_on])
        limit = self.node("Cast", self.reshape(turns, []), to=TensorProto.INT64)
        return self.nodes_of("Loop", [limit, "", *arguments[:count]], count, body=graph)


class Tflite:
    """Values are the indices of tensors, and otherwise all is as in `Onnx`."""

    def __init__(self, model=None):
        self.model = model or Model()

    def input(self, dtype, shape):
        tensor = self.model.input(np.zeros([size or 1 for size in shape], dtype))
        self.model.graph.tensors[tensor].shapeSignature = [size or -1 for size in shape]
        return tensor

    def constant(self, array):
        return self.model.constant(array)

    def node(self, operator, *inputs, parameters=None, dtype=None):
        return self.model.add(operator, inputs, parameters, dtype and [self.model.tensor(dtype)])

    def set_results(self, results):
        self.model.graph.outputs = [self.node("ADD", x, np.float32(0)) for x in results]

    def file(self, results):
        self.set_results(results)
        return self.model.serialize()

    def apply(self, operation, *operands):
        return self.node(NAMES[operation][1], *operands)

    def reduce(self, operation, x, axes):
        return self.node(NAMES[operation][1], x, ints(*axes), parameters=options("Reducer", keepDims=True))

    def greater(self, a, b):
        return self.node("GREATER", a, b, dtype="bool")

    def softmax(self, x):
        return self.node("SOFTMAX", x, parameters=options("Softmax", beta=1))

    def dense(self, x, weights, bias):
        return self.node("FULLY_CONNECTED", x, weights, bias, parameters=options("FullyConnected", keepNumDims=True))

    def matmul(self, a, b):
        return self.node("BATCH_MATMUL", a, b, parameters=options("BatchMatMul"))

    def transpose(self, x, order):
        return self.node("TRANSPOSE", x, ints(*order))

    def reshape(self, x, shape):
        return self.node("RESHAPE", x, ints(*shape))

    def concatenate(self, parts, axis):
        return self.node("CONCATENATION", *parts, parameters=options("Concatenation", axis=axis))

    def tile(self, x, repeats):
        return self.node("TILE", x, ints(*repeats))

    def pad(self, x, before, after):
        return self.node("PAD", x, np.int32([before, after]).T.copy())

    def slide(self, operator, x, *weights, parameters):
        y = self.node(operator, self.node("EXPAND_DIMS", x, ints(0)), *weights, parameters=parameters)
        return self.node("SQUEEZE", y, parameters=options("Squeeze", squeezeDims=[0]))

    def convolve(self, x, weights, bias, stride):
        window = options("Conv2D", padding=SAME, strideH=stride, strideW=1)
        return self.slide("CONV_2D", x, weights, bias, parameters=window)

    def max_pool(self, x, size):
        window = options("Pool2D", padding=SAME, strideH=1, strideW=1, filterHeight=size, filterWidth=size)
        return self.slide("MAX_POOL_2D", x, parameters=window)

    def row_count(self, x):
        shape = self.node("SHAPE", x, parameters=options("Shape", outType=2), dtype="int32")
        return self.node("SLICE", shape, ints(0), ints(1))

    def first_rows(self, x, count):
        return self.node("SLICE", x, ints(0, 0, 0), self.concatenate([count, ints(-1, -1)], 0))

    def rows_where(self, x, flags):
        places = self.reshape(self.node("WHERE", flags, dtype="int64"), [-1])
        return self.node("GATHER", x, places, parameters=options("Gather"))

    def subgraph(self, shapes, count_inputs=0):
        inner = Tflite(self.model.subgraph())
        counts = [inner.input(np.int32, [1]) for _ in range(count_inputs)]
        return inner, counts + [inner.input(np.float32, shape) for shape in shapes]

    def branch(self, flag, arguments, shapes, count, bodies):
        indices = []
        for body in bodies:
            inner, parameters = self.subgraph(shapes)
            inner.set_results(body(inner, parameters))
            indices.append(inner.model.index)
        results = [self.model.tensor() for _ in range(count)]
        parameters = options("If", thenSubgraphIndex=indices[0], elseSubgraphIndex=indices[1])
        self.model.add("IF", [flag, *arguments], parameters, results)
        return results

    def loop(self, turns, arguments, shapes, count, body):
        condition, parameters = self.subgraph(shapes, 1)
        condition.greater(parameters[0], ints(0))
        inner, (turns_left, *parameters) = self.subgraph(shapes, 1)
        inner.set_results(body(inner, parameters) + parameters[count:])
        inner.model.graph.outputs.insert(0, inner.apply("subtract", turns_left, ints(1)))
        results = [self.model.like(tensor) for tensor in [turns, *arguments]]
        graphs = options("While", condSubgraphIndex=condition.model.index, bodySubgraphIndex=inner.model.index)
        self.model.add("WHILE", [turns, *arguments], graphs, results)
        return results[1 : 1 + count]
