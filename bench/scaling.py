#!/usr/bin/env python3
"""Checks that time and memory grow no faster than the job, at ten times the usual nodes, weights and context.

Each row runs the program on a made-up ONNX model at two sizes. Memory is the peak of the resident set.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

FACTOR = 10
# An item costs up to three times as much once a job has left the caches, and no more in still larger jobs. Quadratic
# growth would be 100.
MOST_GROWTH = 4 * FACTOR
CHANNELS, HEADS, HEAD_SIZE = 16, 4, 64


def model_of(ports: str, body: str, **constants: np.ndarray[Any, Any]) -> onnx.ModelProto:
    opsets = '["" : 21, "com.microsoft" : 1]'
    model = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {opsets}> g {ports} {{ {body} }}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in constants.items())
    return model


def weights(*shape: int) -> np.ndarray[Any, Any]:
    return np.random.default_rng(shape).standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5)


def chain(count: int, link: str, **constants: np.ndarray[Any, Any]) -> onnx.ModelProto:
    """`link` leads from X to Y, and # stands for its number."""
    links = (link.replace("X", f"x{i}").replace("Y", f"x{i + 1}").replace("#", str(i)) for i in range(count))
    return model_of(f"(float[8, {CHANNELS}] x0) => (float[8, {CHANNELS}] x{count})", "\n".join(links), **constants)


def layers(count: int) -> onnx.ModelProto:
    link = """a# = MatMul (X, w) b# = Add (a#, bias) c# = Softmax (b#) d# = Transpose (c#) e# = Transpose (d#)
              f# = Add (e#, X) Y = LayerNormalization (f#, bias)"""
    return chain(count, link, w=weights(CHANNELS, CHANNELS), bias=weights(CHANNELS))


def shape_arithmetic(count: int) -> onnx.ModelProto:
    return chain(count, "s# = Shape (X) a# = Flatten <axis = 0> (X) b# = Tanh (a#) Y = Reshape (b#, s#)")


def branches(count: int) -> onnx.ModelProto:
    link = """s# = ReduceSum <keepdims = 0> (X) c# = Greater (s#, zero)
              Y = If (c#) <then_branch = t () => (float t#) { t# = Neg (X) },
                           else_branch = e () => (float e#) { e# = Cos (X) }>"""
    return chain(count, link, zero=np.zeros((), np.float32))


def fan(count: int) -> onnx.ModelProto:
    """All parts are alive at once."""
    parts = "\n".join(f"a{i} = LeakyRelu <alpha = {i + 1}.0> (x)" for i in range(count))
    joined = ", ".join(f"a{i}" for i in range(count))
    return model_of(f"(float[8, {CHANNELS}] x) => (float y)", f"{parts} y = Concat <axis = 0> ({joined})")


def outputs(count: int) -> onnx.ModelProto:
    ports = ", ".join(f"float a{i}" for i in range(count))
    return model_of(
        f"(float[8] x) => ({ports})", "\n".join(f"a{i} = Elu <alpha = {i + 1}.0> (x)" for i in range(count))
    )


def turns(count: int) -> onnx.ModelProto:
    body = """y, parts = Loop (count, , x) <body = b (int64 i, bool c, float v) => (bool d, float w, float part) {
                  d = Identity (c) w = Cos (v) part = Neg (v) }>"""
    return model_of("(float[64] x) => (float y, float parts)", body, count=np.array(count, np.int64))


def large_weights(megabytes: int) -> onnx.ModelProto:
    side = 512  # A matrix is 1 MiB.
    body = "\n".join(f"x{i + 1} = MatMul (x{i}, w{i})" for i in range(megabytes))
    matrix = weights(side, side)
    constants = {f"w{i}": np.roll(matrix, i) for i in range(megabytes)}
    return model_of(f"(float[1, {side}] x0) => (float x{megabytes})", body, **constants)


def context(tokens: int) -> onnx.ModelProto:
    """64 new tokens after so many old ones."""
    new, cache = f"float[1, 64, {HEADS * HEAD_SIZE}]", f"float[1, {HEADS}, {tokens}, {HEAD_SIZE}]"
    body = f"""y, keys, values = com.microsoft.GroupQueryAttention <num_heads = {HEADS}, kv_num_heads = {HEADS}>
               (x, x, x, k, v, last, total)"""
    last, total = np.array([tokens + 63], np.int32), np.array(tokens + 64, np.int32)
    return model_of(f"({new} x, {cache} k, {cache} v) => (float y)", body, last=last, total=total)


JOBS: list[tuple[str, Callable[[int], onnx.ModelProto], int]] = [
    ("Layers of 7 nodes", layers, 500),
    ("Reshapes by shape", shape_arithmetic, 1000),
    ("Branches on data", branches, 300),
    ("Parts of a concatenation", fan, 2000),
    ("Outputs", outputs, 500),
    ("Turns of a loop", turns, 10000),
    ("MiB of weights", large_weights, 100),
    ("Tokens of context", context, 8192),
]


def measure(weft: str, model: onnx.ModelProto) -> list[float]:
    """Milliseconds to start and to run, and MB at the peak."""
    with tempfile.TemporaryDirectory() as folder:
        path, peak = Path(folder, "model.onnx"), Path(folder, "peak")
        onnx.save(model, path)
        command = ["time", "-f%M", f"-o{peak}", weft, "bench", str(path), "--threads=1", "--seconds=0.2", "--json"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        return [report["load_ms"] + report["create_ms"], report["min_ms"], int(peak.read_text()) / 1000]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", default="build/weft", help="the program")
    weft = parser.parse_args().weft
    print(f"{'Job':26}{'Usual':>7}" + "".join(f"{title:>28}" for title in ("Start, ms", "Run, ms", "Memory, MB")))
    failures = 0
    for name, make, size in JOBS:
        pairs = list(zip(measure(weft, make(size)), measure(weft, make(FACTOR * size)), strict=True))
        print(f"{name:26}{size:7}" + "".join(f"{a:10.2f} ->{b:9.2f}{b / a:5.1f}x" for a, b in pairs), flush=True)
        failures += any(large > MOST_GROWTH * usual for usual, large in pairs)
    print(f"{len(JOBS) - failures} passed, {failures} failed, 0 skipped")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
