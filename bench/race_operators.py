#!/usr/bin/env python3
"""Time random single operators, in Weft's delegate and in plain LiteRT, to find speed cliffs.

    race_operators.py --delegate build/libweft_litert.so [--seed 1] [--count 400] [--only depthwise]

Each case is drawn from the seed, and runs on one thread. A ratio is LiteRT's fastest time over Weft's. Cases under 0.8
are timed again for longer and then listed. It exits 1 if any is under --floor, or more than --slow-share are under 0.8.
"""

import argparse
import math
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from tflite_writer import Net, open_model

CHANNELS = [1, 2, 3, 4, 5, 8, 12, 17, 20, 24, 32, 40, 58, 64, 96, 116, 144, 256]
CODES = (0.05, 3)
QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95)
SHORTEST_SECONDS = 15e-6  # Below this, Python's call costs as much as the operator.


class Case:
    """One model being drawn. Its activations are fp32 or int8."""

    def __init__(self, seed: str) -> None:
        self.net, self.random = Net(), random.Random(seed)
        self.pick = self.random.choice
        self.int8 = self.pick([False, True])
        self.kind: dict[str, Any] = {"dtype": np.int8, "quantization": CODES} if self.int8 else {}
        self.words: list[Any] = []

    def input(self, *shape: int) -> int:
        self.words.append(list(shape))
        return self.net.input(shape, **self.kind)

    def image(self, channels: int, elements: int = 150_000) -> list[int]:
        """A picture, or now and then a signal that lies along one axis."""
        pixels = max(elements // max(channels, 8), 49)
        side = max(round(math.sqrt(pixels) * self.random.uniform(0.6, 1)), 7)
        return [1, *self.pick([(side, side)] * 4 + [(pixels, 1), (1, pixels)]), channels]

    def window(self, image: list[int], sizes: list[int]) -> list[int]:
        size = self.pick(sizes)
        return [size if side > 1 else 1 for side in image[1:3]]

    def weights(self, shape: list[int], axis: int = 0) -> list[int]:
        self.words.append(f"filter {shape}")
        values, count = np.random.default_rng(0).normal(0, 30, shape).clip(-127, 127), shape[axis]
        if not self.int8:
            return [self.net.constant(values / 300), self.net.constant(np.zeros(count))]
        return [
            self.net.constant(values.astype(np.int8), ([1e-3] * count, 0, axis)),
            self.net.constant(np.zeros(count, np.int32), ([1e-3 * CODES[0]] * count, 0)),
        ]

    def constant(self, value: Any) -> int:
        self.words.append(value)
        return self.net.constant(value)

    def op(self, name: str, inputs: list[int], options: str = "", **fields: Any) -> int:
        self.words = [
            name,
            "int8" if self.int8 else "",
            *self.words,
            *(f"{k}={v}" for k, v in fields.items() if isinstance(v, int) and v > 1),
        ]
        return self.net.op(name, inputs, options, **self.kind | fields)


def steps(case: Case) -> dict[str, int]:
    stride, dilation = case.pick([(1, 1)] * 4 + [(2, 1), (2, 1), (1, 2), (1, 6)])
    return {"strideH": stride, "strideW": stride, "dilationHFactor": dilation, "dilationWFactor": dilation}


def convolution(case: Case) -> int:
    groups = case.pick([1] * 5 + [2, 8, 32])
    depth, columns = (case.pick(CHANNELS[:14] if groups == 1 else [2, 4, 8]) for _ in range(2))
    image = case.image(depth * groups, 60_000)
    inputs = [case.input(*image), *case.weights([columns * groups, *case.window(image, [1, 1, 3, 3, 3, 5, 7]), depth])]
    return case.op("CONV_2D", inputs, "Conv2D", **steps(case))


def depthwise(case: Case) -> int:
    image, multiplier = case.image(case.pick(CHANNELS)), case.pick([1] * 5 + [2, 4, 8])
    inputs = [case.input(*image), *case.weights([1, *case.window(image, [3, 3, 3, 5, 7, 9]), image[3] * multiplier], 3)]
    return case.op("DEPTHWISE_CONV_2D", inputs, "DepthwiseConv2D", depthMultiplier=multiplier, **steps(case))


def transposed_convolution(case: Case) -> int:
    image, columns = case.image(case.pick(CHANNELS[5:14]), 30_000), case.pick(CHANNELS[:11])
    down, across = case.window(image, [2, 2, 4])
    kernel, bias = case.weights(
        [columns, *(step * case.pick([1, 2]) if step > 1 else 1 for step in (down, across)), image[3]]
    )
    size = case.net.constant([1, image[1] * down, image[2] * across, columns])
    return case.op(
        "TRANSPOSE_CONV", [size, kernel, case.input(*image), bias], "TransposeConv", strideH=down, strideW=across
    )


def fully_connected(case: Case) -> int:
    depth, columns = (case.pick([3, 16, 24, 33, 128, 384, 1000, 4096]) for _ in range(2))
    rows = case.pick([1, 2, 4, 7, 16, 49]) if depth * columns > 100_000 else 4_000_000 // (depth * columns + 400)
    return case.op("FULLY_CONNECTED", [case.input(rows, depth), *case.weights([columns, depth])], "FullyConnected")


def matrix_product(case: Case) -> int:
    rows, depth, columns = case.pick(
        [(1, 64, 700), (1, 700, 64), (3, 3, 3), (4, 4, 1), (49, 32, 49), (130, 64, 130), (5, 128, 300)]
    )
    batch, transposed = max(1_500_000 // (rows * depth * columns + 400), 2), case.pick([False, True])
    inputs = [
        case.input(batch, rows, depth),
        case.input(batch, *((columns, depth) if transposed else (depth, columns))),
    ]
    return case.op("BATCH_MATMUL", inputs, "BatchMatMul", adjY=transposed)


def reduction(case: Case) -> int:
    x = case.input(*case.image(case.pick(CHANNELS), 400_000))
    if case.random.random() < 0.2:
        return case.op("ARG_MAX", [x, case.constant(3)], "ArgMax", outputType=2, dtype=np.int32, quantization=None)
    return case.op(
        case.pick(["MEAN", "SUM", "REDUCE_MAX"]),
        [x, case.constant(case.pick([[1, 2], [1, 2], [3], [1], [2, 3]]))],
        "Reducer",
    )


def softmax(case: Case) -> int:
    classes = case.pick([2, 16, 21, 128, 1001, 32000])
    return case.op(
        "SOFTMAX",
        [case.input(130_000 // classes, classes)],
        "Softmax",
        beta=1.0,
        quantization=(1 / 256, -128) if case.int8 else None,
    )


def binary(case: Case) -> int:
    name, options = case.pick(
        [("ADD", "Add"), ("SUB", "Sub"), ("MUL", "Mul"), ("MAXIMUM", ""), ("SQUARED_DIFFERENCE", "")]
    )
    if not case.int8 and options and case.random.random() < 0.2:
        case.kind, case.words = {"dtype": np.int32}, ["int32"]
    image = case.image(case.pick(CHANNELS), 400_000)
    return case.op(
        name, [case.input(*image), case.input(*case.pick([image, image[3:], [1], [*image[:3], 1]]))], options
    )


def unary(case: Case) -> int:
    x = case.input(400_000)
    name = case.pick(
        ["HARD_SWISH", "RELU", "ABS", "DEQUANTIZE"]
        if case.int8
        else ["LOGISTIC", "TANH", "EXP", "LOG", "SQRT", "POW", "QUANTIZE", "CAST"]
    )
    result = {"DEQUANTIZE": (np.float32, None), "QUANTIZE": (np.int8, CODES), "CAST": (np.int32, None)}.get(name)
    inputs = [x, case.constant(case.pick([2.0, 3.0, 0.5]))] if name == "POW" else [x]
    return case.op(name, inputs, dtype=result[0], quantization=result[1]) if result else case.op(name, inputs)


def pooling(case: Case) -> int:
    image = case.image(case.pick(CHANNELS))
    (height, width), stride = case.window(image, [2, 3, 3, 5]), case.pick([1, 2])
    return case.op(
        case.pick(["MAX_POOL_2D", "AVERAGE_POOL_2D"]),
        [case.input(*image)],
        "Pool2D",
        filterHeight=height,
        filterWidth=width,
        strideH=stride,
        strideW=stride,
    )


def resize(case: Case) -> int:
    image, factor = case.image(case.pick(CHANNELS), 60_000), case.pick([0.7, 2, 2, 3.5])
    name, options = case.pick(
        [("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")]
    )
    return case.op(
        name,
        [case.input(*image), case.constant([math.ceil(side * factor) for side in image[1:3]])],
        options,
        halfPixelCenters=True,
    )


def movement(case: Case) -> int:
    image, name = (
        case.image(case.pick(CHANNELS), 400_000),
        case.pick(["TRANSPOSE", "TRANSPOSE", "CONCATENATION", "PAD", "SLICE"]),
    )
    x = case.input(*image)
    if name == "TRANSPOSE":
        return case.op(name, [x, case.constant(case.pick([[0, 3, 1, 2], [0, 2, 3, 1], [0, 2, 1, 3], [0, 1, 3, 2]]))])
    if name == "CONCATENATION":
        return case.op(name, [x, case.input(*image[:3], case.pick(CHANNELS[:10]))], "Concatenation", axis=3)
    if name == "PAD":
        return case.op(
            name, [x, case.constant(case.pick([[[0, 0], [1, 2], [1, 2], [0, 0]], [[0, 0], [0, 0], [0, 0], [0, 3]]]))]
        )
    return case.op(name, [x, case.net.constant([0] * 4), case.constant([*image[:3], (image[3] + 1) // 2])])


FAMILIES: list[Callable[[Case], int]] = [
    convolution,
    convolution,
    depthwise,
    depthwise,
    transposed_convolution,
    fully_connected,
    matrix_product,
    reduction,
    softmax,
    binary,
    unary,
    pooling,
    resize,
    movement,
]


def fastest_times(engines: list[Any], seconds: float) -> list[float]:
    best, end = [math.inf] * len(engines), time.perf_counter() + seconds
    while time.perf_counter() < end:
        for index, engine in enumerate(engines):
            for _ in range(3):
                start = time.perf_counter()
                engine.invoke()
                best[index] = min(best[index], time.perf_counter() - start)
    return best


def race(model: bytes, delegate: str) -> float | None:
    """0 if Weft does not take the operator, and None if it is too quick to time."""
    engines, noise = [open_model(model), open_model(model, delegate)], np.random.default_rng(0)
    if all(op["op_name"] != "DELEGATE" for op in engines[1]._get_ops_details()):
        return 0
    inputs = [
        noise.uniform(1, 4 if port["dtype"] == np.float32 else 100, port["shape"]).astype(port["dtype"])
        for port in engines[0].get_input_details()
    ]
    for engine in engines:
        for port, array in zip(engine.get_input_details(), inputs, strict=True):
            engine.set_tensor(port["index"], array)
        engine.invoke()
    theirs, ours = fastest_times(engines, 0.03)
    if theirs < 0.8 * ours:
        theirs, ours = map(min, (theirs, ours), fastest_times(engines, 0.2))
    return theirs / ours if max(theirs, ours) > SHORTEST_SECONDS else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--delegate", required=True)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--only", choices=sorted({family.__name__ for family in FAMILIES}))
    parser.add_argument("--floor", type=float, default=0.5)
    parser.add_argument("--slow-share", type=float, default=0.04)
    args = parser.parse_args()
    sys.stderr = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # LiteRT announces its delegate.
    ratios = []
    for number in range(args.count):
        family, case = FAMILIES[number % len(FAMILIES)], Case(f"{args.seed} {number}")
        if (
            args.only in (None, family.__name__)
            and (ratio := race(case.net.finish(family(case)), args.delegate)) is not None
        ):
            ratios.append(ratio)
            if ratio < 0.8:
                print(f"{ratio:.2f}  case {number}:", *filter(lambda word: word != "", case.words), flush=True)
    slow = sum(ratio < 0.8 for ratio in ratios)
    mean = statistics.geometric_mean(filter(None, ratios))
    print(f"{len(ratios)} cases: geometric mean {mean:.2f}, {slow} under 0.8, worst {min(ratios):.2f}")
    quantiles = np.quantile(ratios, QUANTILES)
    print(
        "quantiles:", ", ".join(f"{share:.0%} {ratio:.2f}" for share, ratio in zip(QUANTILES, quantiles, strict=True))
    )
    sys.exit(min(ratios) < args.floor or slow > args.slow_share * len(ratios))


if __name__ == "__main__":
    main()
