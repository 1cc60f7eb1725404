"""Writes the models of package.test.mjs, and runs it in Node on the package as npm would install it."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
from onnx import TensorProto

import files


def test_the_package_in_node(package, tmp_path):
    models = {
        "dense": files.dense(np.arange(12, dtype=np.float32).reshape(4, 3)),
        "large": files.dense(files.floats(700, 3)),
        "quantized": files.quantized(),
        "pooled": files.pooled_frames(open_batch=True),
        "named": files.oddly_named("__proto__", "<b>"),
        "unknown": files.unknown_operator(),
        "signatures": files.two_signatures(),
        "total": files.running_total(),
        "onnx": files.onnx_negation(TensorProto.INT64),
    }
    for name, contents in models.items():
        (tmp_path / name).write_bytes(contents)
    shutil.copytree(package, tmp_path / "node_modules" / "weft-inference")
    script = shutil.copy(Path(__file__).with_name("package.test.mjs"), tmp_path)
    # Some models are never closed, and their threads must not keep Node from ending.
    subprocess.run(["node", script], cwd=tmp_path, check=True, timeout=300)
