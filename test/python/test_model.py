"""Opening a model, feeding it, and what comes back."""

import gc
import sys
import tracemalloc
import types

import numpy as np
import pytest
from models import floats
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto

import files
import weft_inference as weft

A, B = floats(2, 3), floats(2, 3, low=0)


@pytest.fixture
def pair():
    return weft.Model(files.sum_and_difference())


def test_opens_a_path_or_bytes(tmp_path):
    path = tmp_path / "café.tflite"
    path.write_bytes(files.dense())
    for source in (path, str(path), files.dense()):
        assert_allclose(weft.Model(source, threads=2).run({"x": A})["y"], A @ files.WEIGHTS.T, atol=1e-5)


def test_names_what_is_wrong_with_a_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        weft.Model(tmp_path / "absent")
    with pytest.raises(ValueError, match="damaged"):
        weft.Model(files.dense()[:100])
    with pytest.raises(ValueError, match="threads"):
        weft.Model(files.dense(), threads=0)
    with pytest.raises(ValueError, match="fp32, bf16 or bf16x3"):
        weft.Model(files.dense(), precision="fp8")
    model = weft.Model(files.unknown_operator())
    assert [name for name, _ in model.unsupported()] == ["Juggle"]
    with pytest.raises(NotImplementedError, match="Juggle"):
        model.run([floats(2)])


def test_describes_its_ports():
    model = weft.Model(files.dense())
    assert model.inputs == [weft.Port("x", np.dtype("float32"), (None, 3), None, None)]
    assert list(model.signatures.values()) == [weft.Signature(model.inputs, model.outputs)]
    assert weft.Model(files.quantized()).outputs[0] == weft.Port("total", np.dtype("int8"), (2, 3), 0.5, -3)


def test_inputs_go_by_name_or_in_order(pair):
    for inputs in ({"b": B, "a": A}, [A, B], (A, B), types.MappingProxyType({"a": A, "b": B})):
        outputs = pair.run(inputs)
        assert list(outputs) == ["total", "difference"]
        assert_array_equal(outputs["total"], A + B)
        assert_array_equal(outputs["difference"], A - B)


def test_a_lone_array_is_one_input_and_not_a_list_of_rows(pair):
    assert weft.Model(files.dense()).run(A)["y"].shape == (2, 4)
    with pytest.raises(ValueError, match="got 1 inputs, but the model takes 2"):
        pair.run(A)


def test_follows_the_shapes_of_its_inputs():
    model = weft.Model(files.dense())
    for rows in (1, 70, 0, 3):
        assert_allclose(model.run([floats(rows, 3)])["y"], floats(rows, 3) @ files.WEIGHTS.T, atol=1e-5)


def test_takes_any_layout(pair):
    unaligned = np.frombuffer(b"\0" + A.tobytes(), np.float32, offset=1).reshape(A.shape)
    strided = np.repeat(A, 2, axis=1)[:, ::2]
    for a in (
        np.asfortranarray(A),
        A.astype(">f4"),
        A[::-1].copy()[::-1],
        strided,
        unaligned,
        memoryview(A),
        A.tolist(),
    ):
        assert_array_equal(pair.run([a, B])["total"], A + B)


def test_python_numbers_must_fit():
    model = weft.Model(files.sum_and_difference("int32"))
    assert_array_equal(model.run([[[1, 2, 3]], [[1]]])["total"], [[2, 3, 4]])
    with pytest.raises(ValueError, match=r"'b' is int32 .* cannot hold 3000000000"):
        model.run([[[1]], [[3_000_000_000]]])
    with pytest.raises(TypeError, match=r"'a' is int32 .* got float64"):
        model.run([[[1.5]], [[1]]])


@pytest.mark.parametrize(
    ("inputs", "kind", "message"),
    [
        ({"a": A, "c": B}, ValueError, r"no input 'c'; it has 'a' float32 \[2, 3\], 'b'"),
        ({"a": A, "b": B, 3: B}, ValueError, "no input 3"),
        ({"a": A}, ValueError, r"'b' is missing; it is float32 \[2, 3\]"),
        ([A, B.astype(float)], TypeError, r"'b' is float32 \[2, 3\], but got float64"),
        ([A, None], TypeError, r"'b' is float32 \[2, 3\], but got NoneType"),
        ([A, "text"], TypeError, "but got str"),
        ([A, [[1], [1, 2]]], ValueError, "'b' is float32"),
        ([A, B[0]], ValueError, r"'b' is float32 \[2, 3\], but the array has the shape \(3,\)"),
        ([A, floats(2, 2)], ValueError, r"\[2, 2\] for 'b', which it declares as \[2, 3\]"),
    ],
)
def test_a_wrong_input_is_named_and_changes_nothing(pair, inputs, kind, message):
    with pytest.raises(kind, match=message):
        pair.run(inputs)
    assert_array_equal(pair.run([A, B])["total"], A + B)


@pytest.mark.parametrize("open_batch", [False, True])
def test_no_part_of_an_input_is_ignored(open_batch):
    file = files.pooled_frames(open_batch)
    assert weft.Model(file).run([floats(5, 49, 1, 1)])["t1"].shape == (5, 1, 1, 1)
    with pytest.raises(ValueError, match=r"49, 1, 1\], not \[1, 90, 1, 1\]"):
        weft.Model(file).run([floats(1, 90, 1, 1)])
    assert weft.Model(file, check_sizes=False).run([floats(1, 90, 1, 1)])["t1"].shape == (1, 1, 1, 1)


def test_copies_no_contiguous_input_and_keeps_none():
    model, x = weft.Model(files.dense()), np.zeros((100_000, 3), np.float32)
    x.flags.writeable = False
    references = sys.getrefcount(x)
    tracemalloc.start()
    model.run([x])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10
    assert sys.getrefcount(x) == references


def test_results_outlast_later_runs_and_the_model():
    model = weft.Model(files.sum_and_difference())
    first = model.run([A, B])["total"]
    for _ in range(3):
        model.run([B, B])
    del model
    gc.collect()
    assert_array_equal(first, A + B)
    assert first.flags.writeable


def test_every_output_has_a_name_of_its_own():
    model = weft.Model(files.oddly_named("y", "y", "y_1", "", b"\xff"))
    assert list(model.run([floats(2)])) == ["y", "y_1", "y_1_2", "output_3", "\\xff"]


def test_writes_into_the_callers_arrays(pair):
    target = np.empty_like(A)
    outputs = pair.run([A, B], into={"difference": target})
    assert outputs["difference"] is target
    assert_array_equal(target, A - B)
    assert_array_equal(outputs["total"], A + B)


def test_updates_an_input_in_place(pair):
    a = A.copy()
    outputs = pair.run([a, B], into={"total": a})
    assert_array_equal(a, A + B)
    assert_array_equal(outputs["difference"], A - B)


def test_a_wrong_target_is_named_and_left_alone(pair):
    target, frozen = np.zeros((3, 3), np.float32), np.broadcast_to(A, A.shape)
    for inputs, into, kind, message in [
        ([A, B], {"sum": target}, ValueError, "no output 'sum'; it has 'total'"),
        ([A, B], {"total": target}, ValueError, r"'total' is \[2, 3\], but its array in `into` is \[3, 3\]"),
        ([A, B], {"total": target.astype(float)}, TypeError, "'total' is float32 .* has float64"),
        ([A, B], {"total": frozen}, ValueError, "must be writable"),
        ([A, B], {"total": target.T[:2]}, ValueError, "contiguous"),
        ([A, B], {"total": target[:2], "difference": target[:2]}, ValueError, "overlaps"),
        ([target[:2], B], {"total": target[1:]}, ValueError, "overlaps"),
        ([A, B], [target], TypeError, "must be a dict"),
    ]:
        with pytest.raises(kind, match=message):
            pair.run(inputs, into=into)
    assert not target.any()


def test_signatures():
    model, value = weft.Model(files.two_signatures()), {"value": np.float32([1, -2])}
    assert list(model.signatures) == ["negate", "magnitude"]
    assert_array_equal(model.run(value)["result"], [-1, 2])
    assert_array_equal(model.run(value, signature="magnitude")["result"], [1, 2])
    with pytest.raises(ValueError, match="no signature 'decode'; it has 'negate', 'magnitude'"):
        model.run(value, signature="decode")


def test_state_lasts_until_a_reset_and_a_profile_leaves_it():
    model, x = weft.Model(files.running_total()), np.float32([[1, 2]])
    model.run(x)
    model.profile()
    assert_array_equal(model.run(x)["y"], 2 * x)
    model.reset()
    assert_array_equal(model.run(x)["y"], x)


def test_profile_times_the_shapes_of_the_latest_run():
    model = weft.Model(files.dense())
    assert [step.output_shape for step in model.profile()] == [(1, 4)]
    model.run(floats(500, 3))
    (step,) = model.profile()
    assert (step.output_shape, step.multiply_adds) == ((500, 4), 500 * 4 * 3)
    assert step.milliseconds > 0
    assert model.profile(A)[0].output_shape == (2, 4)


def test_a_cache_is_written_and_gives_the_same_results(tmp_path):
    path, cache = tmp_path / "model.tflite", tmp_path / "cache"
    weights = floats(4000, 3)
    path.write_bytes(files.dense(weights))
    for _ in range(2):
        assert_allclose(weft.Model(path, cache=cache).run(A)["y"], A @ weights.T, atol=1e-5)
        assert sum(file.stat().st_size for file in cache.iterdir()) >= weights.nbytes


def test_onnx_sizes_have_names_and_bind():
    model = weft.Model(files.onnx_negation())
    assert model.inputs[0].shape == ("batch", 3)
    assert_array_equal(model.run(A)["y"], -A)
    with pytest.raises(ValueError, match=r"'x' is \[\?, 3\], not \[2, 2\]"):
        model.run(floats(2, 2))


def test_float32_stands_for_bfloat16():
    result = weft.Model(files.onnx_negation(TensorProto.BFLOAT16)).run(np.float32([[1.501, -2, 0]]))["y"]
    assert result.dtype == np.float32
    assert_array_equal(result, [[-1.5, 2, 0]])
