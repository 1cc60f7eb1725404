"""Well-known network shapes, written once against a builder (TensorFlow or ONNX)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

Value = Any  # Each builder has its own kind of tensor.
Activation = str | None


class Builder(Protocol):
    def conv(self, x: Value, n: int, k: int, stride: int = 1, act: Activation = None) -> Value: ...
    def depthwise(self, x: Value, k: int, stride: int, act: Activation) -> Value: ...
    def upconv(self, x: Value, n: int) -> Value: ...
    def dense(self, x: Value, n: int, act: Activation = None) -> Value: ...
    def layer_norm(self, x: Value) -> Value: ...
    def activate(self, x: Value, act: Activation) -> Value: ...
    def channels(self, x: Value) -> int: ...
    def shape(self, x: Value) -> list[int]: ...
    def global_mean(self, x: Value) -> Value: ...
    def flatten(self, x: Value) -> Value: ...
    def max_pool(self, x: Value, k: int, stride: int) -> Value: ...
    def concat(self, x: Value, y: Value) -> Value: ...
    def add(self, x: Value, y: Value) -> Value: ...
    def mul(self, x: Value, y: Value) -> Value: ...
    def scale(self, x: Value, factor: float) -> Value: ...
    def matmul(self, x: Value, y: Value) -> Value: ...
    def softmax(self, x: Value) -> Value: ...
    def reshape(self, x: Value, shape: Sequence[int]) -> Value: ...
    def transpose(self, x: Value, order: list[int]) -> Value: ...


class Topology(NamedTuple):
    build: Callable[[Builder, Value], Value]
    input_shape: list[int]
    kinds: list[str]


def round8(value: float) -> int:
    rounded = max(8, int(value + 4) // 8 * 8)
    return rounded + 8 if rounded < 0.9 * value else rounded


def classifier(b: Builder, x: Value, hidden: int = 0) -> Value:
    x = b.global_mean(x)
    if hidden:
        x = b.conv(x, hidden, 1, act="hardswish")
    return b.dense(b.flatten(x), 1000)


def mobilenet_v1(b: Builder, x: Value) -> Value:
    x = b.conv(x, 32, 3, 2, "relu6")
    layers = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]
    for channels, stride in layers:
        x = b.conv(b.depthwise(x, 3, stride, "relu6"), channels, 1, act="relu6")
    return classifier(b, x)


def bottleneck(
    b: Builder,
    x: Value,
    expanded: int,
    channels: int,
    kernel: int,
    stride: int,
    act: Activation,
    squeeze: int = 0,
    squeeze_act: Activation = "relu",
    gate: Activation = "hardsigmoid",
) -> Value:
    y = x if expanded == b.channels(x) else b.conv(x, expanded, 1, act=act)
    y = b.depthwise(y, kernel, stride, act)
    if squeeze:
        y = b.mul(y, b.conv(b.conv(b.global_mean(y), squeeze, 1, act=squeeze_act), expanded, 1, act=gate))
    y = b.conv(y, channels, 1)
    return b.add(x, y) if stride == 1 and channels == b.channels(x) else y


def mobilenet_v2(b: Builder, x: Value) -> Value:
    x = b.conv(x, 32, 3, 2, "relu6")
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for t, c, n, s in stages:
        for i in range(n):
            x = bottleneck(b, x, t * b.channels(x), c, 3, s if i == 0 else 1, "relu6")
    return classifier(b, b.conv(x, 1280, 1, act="relu6"))


def mobilenet_v3(b: Builder, x: Value, blocks: list[tuple[int, ...]], last: int, hidden: int) -> Value:
    x = b.conv(x, 16, 3, 2, "hardswish")
    for kernel, expanded, channels, se, hs, stride in blocks:
        x = bottleneck(
            b, x, expanded, channels, kernel, stride, "hardswish" if hs else "relu", round8(expanded / 4) if se else 0
        )
    return classifier(b, b.conv(x, last, 1, act="hardswish"), hidden)


def mobilenet_v3_large(b: Builder, x: Value) -> Value:
    return mobilenet_v3(b, x, [
        (3, 16, 16, 0, 0, 1), (3, 64, 24, 0, 0, 2), (3, 72, 24, 0, 0, 1), (5, 72, 40, 1, 0, 2),
        (5, 120, 40, 1, 0, 1), (5, 120, 40, 1, 0, 1), (3, 240, 80, 0, 1, 2), (3, 200, 80, 0, 1, 1),
        (3, 184, 80, 0, 1, 1), (3, 184, 80, 0, 1, 1), (3, 480, 112, 1, 1, 1), (3, 672, 112, 1, 1, 1),
        (5, 672, 160, 1, 1, 2), (5, 960, 160, 1, 1, 1), (5, 960, 160, 1, 1, 1),
    ], 960, 1280)  # fmt: skip


def mobilenet_v3_small(b: Builder, x: Value) -> Value:
    return mobilenet_v3(b, x, [
        (3, 16, 16, 1, 0, 2), (3, 72, 24, 0, 0, 2), (3, 88, 24, 0, 0, 1), (5, 96, 40, 1, 1, 2),
        (5, 240, 40, 1, 1, 1), (5, 240, 40, 1, 1, 1), (5, 120, 48, 1, 1, 1), (5, 144, 48, 1, 1, 1),
        (5, 288, 96, 1, 1, 2), (5, 576, 96, 1, 1, 1), (5, 576, 96, 1, 1, 1),
    ], 576, 1024)  # fmt: skip


def efficientnet_b0(b: Builder, x: Value) -> Value:
    x = b.conv(x, 32, 3, 2, "silu")
    for t, c, n, s, k in [
        (1, 16, 1, 1, 3),
        (6, 24, 2, 2, 3),
        (6, 40, 2, 2, 5),
        (6, 80, 3, 2, 3),
        (6, 112, 3, 1, 5),
        (6, 192, 4, 2, 5),
        (6, 320, 1, 1, 3),
    ]:
        for i in range(n):
            x = bottleneck(
                b, x, t * b.channels(x), c, k, s if i == 0 else 1, "silu", b.channels(x) // 4, "silu", "sigmoid"
            )
    return classifier(b, b.conv(x, 1280, 1, act="silu"))


def resnet(b: Builder, x: Value, depths: list[int], wide: bool) -> Value:
    x = b.max_pool(b.conv(x, 64, 7, 2, "relu"), 3, 2)
    for stage, depth in enumerate(depths):
        width = 64 << stage
        out = width * 4 if wide else width
        for i in range(depth):
            stride = 2 if i == 0 and stage else 1
            if wide:
                y = b.conv(b.conv(b.conv(x, width, 1, act="relu"), width, 3, stride, "relu"), out, 1)
            else:
                y = b.conv(b.conv(x, width, 3, stride, "relu"), width, 3)
            skip = x if stride == 1 and b.channels(x) == out else b.conv(x, out, 1, stride)
            x = b.activate(b.add(skip, y), "relu")
    return classifier(b, x)


def resnet18(b: Builder, x: Value) -> Value:
    return resnet(b, x, [2, 2, 2, 2], False)


def resnet50(b: Builder, x: Value) -> Value:
    return resnet(b, x, [3, 4, 6, 3], True)


def unet(b: Builder, x: Value) -> Value:
    skips = []
    for channels in (16, 32, 64):
        x = b.conv(b.conv(x, channels, 3, act="relu"), channels, 3, act="relu")
        skips.append(x)
        x = b.max_pool(x, 2, 2)
    x = b.conv(b.conv(x, 128, 3, act="relu"), 128, 3, act="relu")
    for skip in reversed(skips):
        channels = b.channels(skip)
        x = b.concat(skip, b.upconv(x, channels))
        x = b.conv(b.conv(x, channels, 3, act="relu"), channels, 3, act="relu")
    return b.conv(x, 2, 1)


def encoder(b: Builder, x: Value, layers: int, heads: int, hidden: int) -> Value:
    """Post-norm transformer encoder on embedded tokens [1, tokens, width]."""
    _, tokens, width = b.shape(x)

    def split(t: Value, order: list[int]) -> Value:
        return b.transpose(b.reshape(t, [1, tokens, heads, width // heads]), order)

    for _ in range(layers):
        q, k, v = (split(b.dense(x, width), order) for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]))
        weights = b.softmax(b.scale(b.matmul(q, k), 2 * (width // heads) ** -0.5))
        mixed = b.reshape(b.transpose(b.matmul(weights, v), [0, 2, 1, 3]), [1, tokens, width])
        x = b.layer_norm(b.add(x, b.scale(b.dense(mixed, width), 0.25)))
        x = b.layer_norm(b.add(x, b.dense(b.dense(x, hidden, "gelu"), width)))
    return x


IMAGE = [1, 224, 224, 3]
MODELS = {
    "mobilenet_v1": Topology(mobilenet_v1, IMAGE, ["fp32", "int8"]),
    "mobilenet_v2": Topology(mobilenet_v2, IMAGE, ["fp32", "int8"]),
    "mobilenet_v3_large": Topology(mobilenet_v3_large, IMAGE, ["fp32"]),
    "mobilenet_v3_small": Topology(mobilenet_v3_small, IMAGE, ["fp32"]),
    "efficientnet_b0": Topology(efficientnet_b0, IMAGE, ["fp32", "int8"]),
    "resnet18": Topology(resnet18, IMAGE, ["fp32", "int8"]),
    "resnet50": Topology(resnet50, IMAGE, ["fp32", "int8"]),
    "unet": Topology(unet, [1, 256, 256, 3], ["fp32"]),
    "minilm_l6": Topology(lambda b, x: encoder(b, x, 6, 12, 1536), [1, 128, 384], ["fp32", "dynamic_int8"]),
    "encoder_long": Topology(lambda b, x: encoder(b, x, 4, 4, 1024), [1, 1024, 256], ["fp32"]),
}
