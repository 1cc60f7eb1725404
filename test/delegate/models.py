"""Builds small .tflite models, together with values for their inputs."""

import zlib

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6, TANH = 1, 2, 3, 4


def floats(*shape, low=-2.0, high=2.0):
    """Values that depend on the arguments alone, so that each test sees the same ones in any order."""
    seed = zlib.crc32(repr((shape, low, high)).encode())
    return np.random.default_rng(seed).uniform(low, high, shape).astype(np.float32)


def codes(*shape, dtype=np.int8, low=None, high=None):
    limits = np.iinfo(dtype)
    low, high = limits.min if low is None else low, limits.max if high is None else high
    return np.floor(floats(*shape, low=low, high=high + 0.99)).astype(dtype)


def ints(*values):
    return np.array(values, np.int32)


def options(table, **fields):
    made = getattr(schema, table + "OptionsT")()
    for name, value in fields.items():
        getattr(made, name)  # A misspelt field would be ignored otherwise.
        setattr(made, name, value)
    return made


def scales(scale, zero_point=0, axis=0):
    made = schema.QuantizationParametersT()
    made.scale = np.atleast_1d(scale).astype(np.float32)
    made.zeroPoint = np.full(len(made.scale), zero_point).astype(np.int64)
    made.quantizedDimension = axis
    return made


def blocks(scale_tensor, shape, zero_point_tensor=-1):
    made = schema.QuantizationParametersT()
    made.detailsType, made.details = schema.QuantizationDetails.BlockwiseQuantization, schema.BlockwiseQuantizationT()
    made.details.scales, made.details.zeroPoints = scale_tensor, zero_point_tensor
    made.details.blockSize, made.details.blockShape = max(shape), list(shape)
    return made


def pack_codes(values, bits):
    """From the low bits of each byte up, without regard to rows."""
    fields = np.unpackbits(values.astype(np.uint8).reshape(-1, 1), axis=1, count=bits, bitorder="little")
    return np.packbits(fields.ravel(), bitorder="little")


def pack_nibbles(values):
    return pack_codes(values, 4)


class Model:
    """Tensors are indices. An array among an operator's inputs becomes a constant."""

    def __init__(self):
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs, self.graph.outputs = [], [], [], []
        self.file = schema.ModelT()
        self.file.version = 3
        self.file.subgraphs, self.file.buffers, self.file.operatorCodes = [self.graph], [schema.BufferT()], []
        self.values = []
        self.operator_names = []
        self.index = 0

    def subgraph(self):
        """Another graph in the same file."""
        other = Model()
        other.file, other.index = self.file, len(self.file.subgraphs)
        self.file.subgraphs.append(other.graph)
        return other

    def copy_of(self, source, index):
        """A tensor with the type and shape of one in the graph `source`."""
        original = source.graph.tensors[index]
        made = self.tensor(quantization=original.quantization, shape=original.shape)
        self.graph.tensors[made].type = original.type
        return made

    def tensor(self, dtype="float32", quantization=None, shape=()):
        tensor = schema.TensorT()
        tensor.name, tensor.shape, tensor.quantization = f"t{len(self.graph.tensors)}", list(shape), quantization
        tensor.type = getattr(schema.TensorType, str(dtype).upper())
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, array, quantization=None):
        self.values.append(array)
        self.graph.inputs.append(self.tensor(array.dtype, quantization, array.shape))
        return self.graph.inputs[-1]

    def constant(self, array, quantization=None, dtype=None, shape=None):
        index = self.tensor(dtype or array.dtype, quantization, array.shape if shape is None else shape)
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        self.graph.tensors[index].buffer = len(self.file.buffers)
        self.file.buffers.append(buffer)
        return index

    def like(self, index, shape=()):
        made = self.tensor(quantization=self.graph.tensors[index].quantization, shape=shape)
        self.graph.tensors[made].type = self.graph.tensors[index].type
        return made

    def add(self, name, inputs, parameters=None, outputs=None, version=1):
        """Without `outputs` there is one, encoded like the first input. Returns the first."""
        code, op = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), version
        op.opcodeIndex = len(self.file.operatorCodes)
        op.inputs = [x if isinstance(x, int) else self.constant(np.asarray(x)) for x in inputs]
        op.outputs = [self.like(op.inputs[0])] if outputs is None else outputs
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, op.customOptions = name, list(parameters or b"")
        elif hasattr(schema.BuiltinOptions2, type(parameters).__name__[:-1]):
            op.builtinOptions2Type = getattr(schema.BuiltinOptions2, type(parameters).__name__[:-1])
            op.builtinOptions2 = parameters
        elif parameters:
            op.builtinOptionsType = getattr(schema.BuiltinOptions, type(parameters).__name__[:-1])
            op.builtinOptions = parameters
        self.file.operatorCodes.append(code)
        self.graph.operators.append(op)
        self.operator_names.append(name)
        return op.outputs[0] if op.outputs else None

    def serialize(self):
        """Unless the outputs were set, they are the last operator's."""
        for graph in self.file.subgraphs:
            graph.outputs = graph.outputs or graph.operators[-1].outputs
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        return bytes(builder.Output())
