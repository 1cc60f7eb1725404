"""Runs a model with LiteRT's own kernels, with Weft's delegate, and with the weft program."""

import contextlib
import os
import re
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build")).resolve()
DELEGATE = str(BUILD / "libweft_litert.so")
NO_DELEGATES = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


@contextlib.contextmanager
def captured_stderr():
    """Yields a list that receives the lines written to the file descriptor."""
    lines, saved = [], os.dup(2)
    with tempfile.TemporaryFile("w+") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield lines
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            file.seek(0)
            lines += file.read().splitlines()


class Engine:
    def __init__(self, model, resolver=NO_DELEGATES, **arguments):
        """`model` is a Model, or the bytes of a file."""
        file = model if isinstance(model, bytes) else model.serialize()
        with warnings.catch_warnings(), captured_stderr() as self.log:
            warnings.simplefilter("ignore")
            self.interpreter = litert.Interpreter(
                model_content=file, experimental_op_resolver_type=resolver, **arguments
            )

    def run(self, values):
        inputs = self.interpreter.get_input_details()
        for port, array in zip(inputs, values, strict=True):
            self.interpreter.resize_tensor_input(port["index"], array.shape)
        self.interpreter.allocate_tensors()
        for port, array in zip(inputs, values, strict=True):
            self.interpreter.set_tensor(port["index"], array)
        self.interpreter.invoke()
        return [self.interpreter.get_tensor(port["index"]) for port in self.interpreter.get_output_details()]


class Delegated(Engine):
    def __init__(self, model, delegate=None, **arguments):
        delegate = delegate or litert.load_delegate(DELEGATE, {"report": "true"})
        super().__init__(model, experimental_delegates=[delegate], **arguments)
        report = "\n".join(self.log)
        self.claimed = sum(int(count) for count in re.findall(r"claimed (\d+) of", report))
        self.left = re.findall(r"left node \d+ \((\w+)\): (.*)", report)
        # As the host sees it, not as the delegate tells it.
        self.parts = sum(op["op_name"] == "DELEGATE" for op in self.interpreter._get_ops_details())


def run_file(path, values, *arguments):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [BUILD / "weft", "run", path, "--threads", "1", "--output-dir", folder, *arguments]
        for index, array in enumerate(values):
            np.save(folder / f"input_{index}.npy", array)
            command += ["--input", folder / f"input_{index}.npy"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 1:
            raise RuntimeError(done.stderr)
        done.check_returncode()  # A crash is no refusal.
        return [np.load(folder / f"output_{index}.npy") for index in range(len(list(folder.glob("output_*"))))]


def run_program(model, values):
    with tempfile.NamedTemporaryFile(suffix=".tflite") as file:
        Path(file.name).write_bytes(model.serialize())
        return run_file(file.name, values)


def assert_same(got, wanted, tolerance=2e-5, steps=0):
    """Floats may differ by `tolerance`, relative or absolute, and 8-bit codes by `steps`."""
    for a, b in zip(got, wanted, strict=True):
        np.testing.assert_equal((a.shape, a.dtype), (b.shape, b.dtype))
        if b.dtype.kind == "f":
            np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_allclose(a.astype(np.int64), b.astype(np.int64), rtol=0, atol=steps)
