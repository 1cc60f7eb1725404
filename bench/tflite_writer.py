"""Builds .tflite models of a few operators in memory, and opens them in LiteRT with or without Weft's delegate."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema

Quantization = tuple[Any, ...]  # (scale or scales, zero point, optional axis)


class Net:
    def __init__(self) -> None:
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []

    def tensor(self, shape: Sequence[int], dtype: Any, quantization: Quantization | None) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self.graph.tensors)}", [int(size) for size in shape]
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        if quantization:
            tensor.quantization = schema.QuantizationParametersT()
            tensor.quantization.scale = [float(scale) for scale in np.atleast_1d(quantization[0])]
            tensor.quantization.zeroPoint = [quantization[1]] * len(tensor.quantization.scale)
            tensor.quantization.quantizedDimension = quantization[2] if len(quantization) > 2 else 0
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, shape: Sequence[int], dtype: Any = np.float32, quantization: Quantization | None = None) -> int:
        index = self.tensor(shape, dtype, quantization)
        self.graph.inputs.append(index)
        return index

    def constant(self, value: Any, quantization: Quantization | None = None) -> int:
        array = np.asarray(value)
        array = array.astype({"float64": "float32", "int64": "int32"}.get(array.dtype.name, array.dtype))
        index = self.tensor(array.shape, array.dtype, quantization)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT())
        self.model.buffers[-1].data = np.frombuffer(array.tobytes(), np.uint8)
        return index

    def op(
        self,
        name: str,
        inputs: Sequence[int],
        options: str = "",
        dtype: Any = np.float32,
        quantization: Quantization | None = None,
        **fields: Any,
    ) -> int:
        code, node = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        node.opcodeIndex, node.inputs = len(self.model.operatorCodes), list(inputs)
        output = self.tensor((), dtype, quantization)
        node.outputs = [output]
        if options:
            node.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            node.builtinOptions = getattr(schema, f"{options}OptionsT")()
            for key, value in fields.items():
                getattr(node.builtinOptions, key)  # Fails on a misspelt field.
                setattr(node.builtinOptions, key, value)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(node)
        return output

    def finish(self, *outputs: int) -> bytes:
        """The file, with every shape as LiteRT infers it."""
        self.graph.outputs = list(outputs)
        for detail in open_model(self._pack(), reference=True).get_tensor_details():
            if detail["index"] < len(self.graph.tensors):
                self.graph.tensors[detail["index"]].shape = detail["shape"].tolist()
        return self._pack()

    def _pack(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def open_model(model: bytes, delegate: str = "", reference: bool = False) -> Any:
    """On one thread. With neither `delegate` nor `reference`, LiteRT runs XNNPACK."""
    resolver = litert.OpResolverType.AUTO
    if reference:
        resolver = litert.OpResolverType.BUILTIN_REF
    elif delegate:
        resolver = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    delegates = [litert.load_delegate(delegate)] if delegate else None
    engine = litert.Interpreter(
        model_content=model, num_threads=1, experimental_op_resolver_type=resolver, experimental_delegates=delegates
    )
    engine.allocate_tensors()
    return engine
