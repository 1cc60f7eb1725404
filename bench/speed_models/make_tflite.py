"""make_tflite.py OUT_DIR [NAME...]: write the speed models with TensorFlow's own converter."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import weights
from topologies import MODELS, Activation, Topology, Value
from weights import Floats

ACTIVATIONS: dict[Activation, Callable[[Value], Value]] = {
    None: lambda x: x,
    "relu": tf.nn.relu,
    "relu6": tf.nn.relu6,
    "sigmoid": tf.sigmoid,
    "gelu": tf.nn.gelu,
    "silu": lambda x: x * tf.sigmoid(x),
    "hardsigmoid": lambda x: tf.nn.relu6(x + 3.0) * (1 / 6),
    "hardswish": lambda x: x * tf.nn.relu6(x + 3.0) * (1 / 6),
}


class Builder:
    """The first (eager) pass finds each layer's gain for unit-variance outputs; later passes reuse it."""

    def __init__(self, gains: list[float]) -> None:
        self.gains, self.layer = gains, 0

    def weighted(self, apply: Callable[[Floats], Value], shape: Sequence[int], outputs: int, act: Activation) -> Value:
        kernel = weights.kernel(self.layer, shape)
        if self.layer == len(self.gains):
            self.gains.append(float(1 / np.sqrt(np.mean(np.square(apply(kernel))))))
        y = tf.nn.bias_add(apply(kernel * np.float32(self.gains[self.layer])), weights.bias(self.layer, outputs))
        self.layer += 1
        return self.activate(y, act)

    def conv(self, x: Value, n: int, k: int, stride: int = 1, act: Activation = None) -> Value:
        return self.weighted(
            lambda w: tf.nn.conv2d(x, w.transpose(1, 2, 3, 0), stride, "SAME"), (n, k, k, x.shape[-1]), n, act
        )

    def depthwise(self, x: Value, k: int, stride: int, act: Activation) -> Value:
        c = x.shape[-1]
        return self.weighted(
            lambda w: tf.nn.depthwise_conv2d(x, w, [1, stride, stride, 1], "SAME"), (k, k, c, 1), c, act
        )

    def upconv(self, x: Value, n: int) -> Value:
        _, h, w, c = x.shape
        return self.weighted(
            lambda f: tf.nn.conv2d_transpose(x, f.transpose(1, 2, 0, 3), [1, 2 * h, 2 * w, n], 2), (n, 2, 2, c), n, None
        )

    def dense(self, x: Value, n: int, act: Activation = None) -> Value:
        return self.weighted(lambda w: tf.matmul(x, w.T), (n, x.shape[-1]), n, act)

    def layer_norm(self, x: Value) -> Value:
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        unit = centred * tf.math.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + 1e-5)
        return unit * weights.gamma(x.shape[-1]) + weights.bias(900 + self.layer, x.shape[-1])

    def activate(self, x: Value, act: Activation) -> Value:
        return ACTIVATIONS[act](x)

    def channels(self, x: Value) -> int:
        return int(x.shape[-1])

    def shape(self, x: Value) -> list[int]:
        return list(x.shape)

    def global_mean(self, x: Value) -> Value:
        return tf.reduce_mean(x, [1, 2], keepdims=True)

    def flatten(self, x: Value) -> Value:
        return tf.reshape(x, [1, -1])

    def max_pool(self, x: Value, k: int, stride: int) -> Value:
        return tf.nn.max_pool2d(x, k, stride, "SAME")

    def concat(self, x: Value, y: Value) -> Value:
        return tf.concat([x, y], -1)

    def add(self, x: Value, y: Value) -> Value:
        return x + y

    def mul(self, x: Value, y: Value) -> Value:
        return x * y

    def scale(self, x: Value, factor: float) -> Value:
        return x * factor

    def matmul(self, x: Value, y: Value) -> Value:
        return tf.matmul(x, y)

    def softmax(self, x: Value) -> Value:
        return tf.nn.softmax(x)

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        return tf.reshape(x, shape)

    def transpose(self, x: Value, order: list[int]) -> Value:
        return tf.transpose(x, order)


def convert(function: Any, shape: Sequence[int], kind: str) -> bytes:
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()], function)
    if kind != "fp32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if kind == "int8":
        converter.representative_dataset = lambda: ([weights.sample(shape, seed)] for seed in range(3))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def write_model(out: Path, name: str, topology: Topology) -> None:
    build, shape, kinds = topology
    gains: list[float] = []
    np.save(out / f"{name}.expected.npy", build(Builder(gains), tf.constant(weights.sample(shape))))
    (out / f"{name}.gains.json").write_text(json.dumps(gains))
    signature = [tf.TensorSpec(shape, name="input")]
    function = tf.function(lambda x: build(Builder(gains), x), input_signature=signature, autograph=False)
    for kind in kinds:
        (out / f"{name}_{kind}.tflite").write_bytes(convert(function, shape, kind))
        print("wrote", name, kind, flush=True)


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(MODELS):
        sys.exit(f"usage: {__doc__}\nThe names are {', '.join(MODELS)}.")
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or MODELS:
        write_model(out, name, MODELS[name])


if __name__ == "__main__":
    main()
