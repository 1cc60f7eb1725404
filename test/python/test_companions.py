"""What else the package holds: the program, the LiteRT delegate and the ONNX Runtime provider."""

import json
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from ai_edge_litert import interpreter as litert
from models import floats
from numpy.testing import assert_allclose, assert_array_equal

import files
import weft_inference as weft
from onnx_graphs import parse


@pytest.fixture
def program(tmp_path):
    """Runs a command on a model, in a scratch folder, and returns all that it prints."""

    def call(command, model, *words, status=0):
        (tmp_path / "model").write_bytes(model)
        arguments = [sys.executable, "-m", "weft_inference", command, tmp_path / "model", *words]
        done = subprocess.run(arguments, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return call


def saved(path, values):
    np.save(path, np.float32(values))
    return path


def test_program_takes_inputs_by_name(program, tmp_path):
    a, b = saved(tmp_path / "a.npy", [[5]]), saved(tmp_path / "b=1.npy", [[2]])
    for words in (["--input", f"b={b}", "--input", f"a={a}"], ["--input", b, "--input", f"a={a}"]):
        assert "difference  float32 [1, 1]  3" in program("run", files.sum_and_difference(), *words)


def test_program_runs_and_lists_signatures(program, tmp_path):
    model, value = files.two_signatures(), f"value={saved(tmp_path / 'x.npy', [1, -2])}"
    assert "[2]  -1 2" in program("run", model, "--input", value)
    assert "[2]  1 2" in program("run", model, "--input", value, "--signature", "magnitude")
    assert "it has 'negate', 'magnitude'" in program("run", model, "--signature", "other", status=1)
    listing = program("inspect", model)
    for words in ("Signature 'negate'", "Signature 'magnitude'", "Plan of 'magnitude'"):
        assert words in listing


def test_program_times_a_given_shape_and_keeps_a_cache(program, tmp_path):
    words = ["--shape", "x=7,3", "--seconds", "0", "--json", "--cache", tmp_path / "cache"]
    assert json.loads(program("bench", files.dense(floats(4000, 3)), *words))["multiply_adds"] == 7 * 4000 * 3
    assert sum(file.stat().st_size for file in (tmp_path / "cache").iterdir()) >= 4000 * 3 * 4


def test_program_says_how_to_time_a_model_that_needs_larger_sizes(program):
    model = parse("pool (float[1, 1, H, W] x) => (y) { y = MaxPool<kernel_shape = [2, 2]>(x) }").SerializeToString()
    assert "unless --shape gives them" in program("bench", model, status=1)
    assert "unless --shape" not in program("bench", model, "--shape", "1,1,1,1", status=1)
    program("bench", model, "--shape", "1,1,4,4", "--seconds", "0")


@pytest.mark.parametrize("open_batch", [False, True])
def test_program_ignores_no_part_of_an_input(program, tmp_path, open_batch):
    words = ["run", files.pooled_frames(open_batch), "--input", saved(tmp_path / "x.npy", floats(1, 90, 1, 1))]
    assert "49, 1, 1], not [1, 90, 1, 1]" in program(*words, status=1)
    program(*words, "--shape", "1,90,1,1")


def test_delegate_runs_in_litert():
    delegate = litert.load_delegate(weft.delegate_path())
    resolver = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    engine = litert.Interpreter(
        model_content=files.dense(), experimental_delegates=[delegate], experimental_op_resolver_type=resolver
    )
    engine.allocate_tensors()
    engine.set_tensor(engine.get_input_details()[0]["index"], floats(1, 3))
    engine.invoke()
    assert any(op["op_name"] == "DELEGATE" for op in engine._get_ops_details())
    result = engine.get_tensor(engine.get_output_details()[0]["index"])
    assert_allclose(result, floats(1, 3) @ files.WEIGHTS.T, atol=1e-5)


def test_provider_runs_in_onnxruntime():
    for _ in range(2):
        options = weft.add_to_onnxruntime(onnxruntime.SessionOptions())
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        session = onnxruntime.InferenceSession(files.onnx_negation(), options, enable_fallback=False)
        assert session.get_providers()[0] == "WeftExecutionProvider"
        assert_array_equal(session.run(None, {"x": floats(2, 3)})[0], -floats(2, 3))
