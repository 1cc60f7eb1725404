"""make_onnx.py DIR: write NCHW ONNX twins (same weights) of the fp32 models that make_tflite.py left in DIR."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

import weights
from topologies import MODELS, Activation
from weights import Floats


class Value(NamedTuple):
    name: str
    shape: list[int]


class Builder:
    def __init__(self, gains: list[float]) -> None:
        self.gains, self.layer = gains, 0
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, array: ArrayLike) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array, order="C"), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(self, op: str, inputs: Sequence[Any], shape: Sequence[int] | None = None, **attributes: Any) -> Value:
        names = [i.name if isinstance(i, Value) else self.constant(i) for i in inputs]
        self.nodes.append(helper.make_node(op, names, [f"v{len(self.nodes)}"], **attributes))
        return Value(self.nodes[-1].output[0], list(shape or inputs[0].shape))

    def parameters(self, shape: Sequence[int], outputs: int) -> tuple[Floats, Floats]:
        self.layer += 1
        return weights.kernel(self.layer - 1, shape) * np.float32(self.gains[self.layer - 1]), weights.bias(
            self.layer - 1, outputs
        )

    def window(self, op: str, inputs: Sequence[Any], n: int, k: int, stride: int, **attributes: Any) -> Value:
        size = inputs[0].shape[2]
        out = -(-size // stride)
        pad = max(0, (out - 1) * stride + k - size)
        pads = [pad // 2] * 2 + [pad - pad // 2] * 2
        return self.node(
            op, inputs, [1, n, out, out], kernel_shape=[k, k], strides=[stride] * 2, pads=pads, **attributes
        )

    def conv(self, x: Value, n: int, k: int, stride: int = 1, act: Activation = None) -> Value:
        w, b = self.parameters((n, k, k, x.shape[1]), n)
        return self.activate(self.window("Conv", [x, w.transpose(0, 3, 1, 2), b], n, k, stride), act)

    def depthwise(self, x: Value, k: int, stride: int, act: Activation) -> Value:
        c = x.shape[1]
        w, b = self.parameters((k, k, c, 1), c)
        return self.activate(self.window("Conv", [x, w.transpose(2, 3, 0, 1), b], c, k, stride, group=c), act)

    def upconv(self, x: Value, n: int) -> Value:
        w, b = self.parameters((n, 2, 2, x.shape[1]), n)
        return self.node(
            "ConvTranspose", [x, w.transpose(3, 0, 1, 2), b], [1, n, 2 * x.shape[2], 2 * x.shape[3]], strides=[2, 2]
        )

    def dense(self, x: Value, n: int, act: Activation = None) -> Value:
        w, b = self.parameters((n, x.shape[-1]), n)
        return self.activate(self.node("Add", [self.node("MatMul", [x, w.T], [*x.shape[:-1], n]), b]), act)

    def layer_norm(self, x: Value) -> Value:
        n = x.shape[-1]
        return self.node("LayerNormalization", [x, weights.gamma(n), weights.bias(900 + self.layer, n)])

    def activate(self, x: Value, act: Activation) -> Value:
        if act == "relu6":
            return self.node("Clip", [x, np.float32(0), np.float32(6)])
        if act == "silu":
            return self.mul(x, self.node("Sigmoid", [x]))
        if act == "hardsigmoid":
            return self.node("HardSigmoid", [x], alpha=1 / 6)
        names = {"relu": "Relu", "sigmoid": "Sigmoid", "gelu": "Gelu", "hardswish": "HardSwish"}
        return self.node(names[act], [x]) if act else x

    def channels(self, x: Value) -> int:
        return x.shape[1]

    def shape(self, x: Value) -> list[int]:
        return x.shape

    def global_mean(self, x: Value) -> Value:
        return self.node("GlobalAveragePool", [x], [*x.shape[:2], 1, 1])

    def flatten(self, x: Value) -> Value:
        return self.node("Flatten", [x], x.shape[:2])

    def max_pool(self, x: Value, k: int, stride: int) -> Value:
        return self.window("MaxPool", [x], x.shape[1], k, stride)

    def concat(self, x: Value, y: Value) -> Value:
        return self.node("Concat", [x, y], [1, x.shape[1] + y.shape[1], *x.shape[2:]], axis=1)

    def add(self, x: Value, y: Value) -> Value:
        return self.node("Add", [x, y])

    def mul(self, x: Value, y: Value) -> Value:
        return self.node("Mul", [x, y])

    def scale(self, x: Value, factor: float) -> Value:
        return self.node("Mul", [x, np.float32(factor)])

    def matmul(self, x: Value, y: Value) -> Value:
        return self.node("MatMul", [x, y], x.shape[:-1] + y.shape[-1:])

    def softmax(self, x: Value) -> Value:
        return self.node("Softmax", [x])

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        return self.node("Reshape", [x, np.array(shape)], shape)

    def transpose(self, x: Value, order: list[int]) -> Value:
        return self.node("Transpose", [x], [x.shape[i] for i in order], perm=order)


def channels_first(array: Floats) -> Floats:
    return np.ascontiguousarray(array.transpose(0, 3, 1, 2)) if array.ndim == 4 else array


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {__doc__}")
    folder = Path(sys.argv[1])
    for name, (build, shape, _) in MODELS.items():
        if not (folder / f"{name}.gains.json").exists():
            continue
        sample = channels_first(weights.sample(shape))
        b = Builder(json.loads((folder / f"{name}.gains.json").read_text()))
        y = build(b, Value("input", list(sample.shape)))
        ports = [[helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)] for n, s in (("input", sample.shape), y)]
        model = helper.make_model(
            helper.make_graph(b.nodes, name, ports[0], ports[1], b.constants),
            opset_imports=[helper.make_opsetid("", 20)],
            ir_version=9,
        )
        onnx.save(model, folder / f"{name}_fp32.onnx")
        got = onnxruntime.InferenceSession(folder / f"{name}_fp32.onnx").run(None, {"input": sample})[0]
        expected = channels_first(np.load(folder / f"{name}.expected.npy"))
        print(name, "largest difference from TensorFlow:", np.abs(got - expected).max())


if __name__ == "__main__":
    main()
