"""ONNX files as files: how constants are stored, where they may lie, damage and limits."""

import contextlib

import numpy as np
import onnx
import pytest
from models import floats
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper

import weft_inference as weft
from onnx_graphs import opened, parse

X, W = floats(2, 300), floats(2, 300, low=0)
REFUSALS = (ValueError, NotImplementedError)


def sum_with_constant():
    return parse("g (float[2, 300] x) => (float[2, 300] y) { y = Add(x, w) }", w=W)


def save_with_external_data(folder, location, **entries):
    """Writes the model alone."""
    model = sum_with_constant()
    (tensor,) = model.graph.initializer
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize("location", ["weights", "./weights", "below/weights", "link"])
@pytest.mark.parametrize("offset", [0, 3, 4096])
def test_external_data_lies_anywhere_in_the_folder(tmp_path, location, offset):
    (tmp_path / "below").mkdir()
    for name in ("weights", "below/weights"):
        (tmp_path / name).write_bytes(bytes(offset) + W.tobytes() + b"more")
    (tmp_path / "link").symlink_to("below/weights")
    for length in ({}, {"length": W.nbytes}):
        path = save_with_external_data(tmp_path, location, offset=offset, **length)
        assert_array_equal(weft.Model(path).run(X)["y"], X + W)


def test_external_data_may_be_linked_as_the_hugging_face_cache_does(tmp_path):
    save_with_external_data(tmp_path / "blobs", "model.onnx_data").rename(tmp_path / "blobs/1")
    (tmp_path / "blobs/2").write_bytes(W.tobytes())
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "model.onnx").symlink_to("../blobs/1")
    (snapshot / "model.onnx_data").symlink_to("../blobs/2")
    assert_array_equal(weft.Model(snapshot / "model.onnx").run(X)["y"], X + W)


@pytest.mark.parametrize("location", ["../weights", "below/../../weights", "link", "up/weights", "ABSOLUTE"])
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    (tmp_path / "weights").write_bytes(W.tobytes())
    path = save_with_external_data(tmp_path / "model", location.replace("ABSOLUTE", str(tmp_path / "weights")))
    (path.parent / "below").mkdir()
    (path.parent / "link").symlink_to("../weights")
    (path.parent / "up").symlink_to("..")
    with pytest.raises(REFUSALS, match="folder"):
        weft.Model(path)


@pytest.mark.parametrize(
    "entries", [{"offset": 4}, {"offset": -4}, {"offset": 2**64}, {"length": 2**63}, {"length": "x"}]
)
def test_external_data_must_be_whole(tmp_path, entries):
    (tmp_path / "weights").write_bytes(W.tobytes())
    with pytest.raises(REFUSALS):
        weft.Model(save_with_external_data(tmp_path, "weights", **entries)).run(X)


def test_external_data_that_is_absent_is_named(tmp_path):
    path = save_with_external_data(tmp_path, "weights.bin")
    for source in (path, path.read_bytes()):
        with pytest.raises(REFUSALS, match=r"weights\.bin"):
            weft.Model(source)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "int32", "int16", "int8", "uint8", "bool"])
@pytest.mark.parametrize("raw", [False, True])
def test_constants_are_read_from_typed_fields_and_raw_data(dtype, raw):
    values = np.array([-128, -1, 0, 1, 127]).astype(dtype)
    element = helper.np_dtype_to_tensor_dtype(values.dtype)
    constant = helper.make_tensor("w", element, [5], values.tobytes() if raw else values, raw=raw)
    output = helper.make_tensor_value_info("y", element, [5])
    graph = helper.make_graph([helper.make_node("Identity", ["w"], ["y"])], "g", [], [output], [constant])
    result = opened(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])).run([])["y"]
    assert_array_equal(result, values, strict=True)


def test_metadata_is_kept():
    model = sum_with_constant()
    helper.set_model_props(model, {"labels": "cat\ndog"})
    assert opened(model).metadata == {"labels": b"cat\ndog"}


def test_every_truncation_is_refused():
    file = parse("g (float[2] x) => (float[2] y) { y = Add(x, w) }", w=floats(2))
    del file.opset_import[1:]
    whole = file.SerializeToString()
    for size in range(len(whole)):
        with pytest.raises(REFUSALS):
            weft.Model(whole[:size], threads=1).run(floats(2))


def test_a_damaged_byte_gives_a_message_or_a_result():
    text = "g (float[1, 2, 4, 4] x) => (y) { c = Conv <pads = [1, 1, 1, 1]> (x, w) y = Reshape(c, s) }"
    whole = parse(text, w=floats(1, 2, 3, 3), s=[2, -1]).SerializeToString()
    ran = 0
    for place in range(len(whole)):
        for flipped in (0x01, 0x08, 0x80):
            damaged = whole[:place] + bytes([whole[place] ^ flipped]) + whole[place + 1 :]
            with contextlib.suppress(TypeError, *REFUSALS):
                weft.Model(damaged, threads=1).run([floats(1, 2, 4, 4)])
                ran += 1
    assert 0 < ran < 3 * len(whole)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Neg(nothing)", "nothing"),
        ("y = Neg(x) y = Abs(x)", "twice"),
        ("a = Neg(y) y = Abs(a)", "cycle|before"),
        ("a = Neg(x)", '"y"'),
    ],
)
def test_a_broken_graph_is_named(body, message):
    with pytest.raises(ValueError, match=message):
        opened(parse(f"g (float[2] x) => (float[2] y) {{ {body} }}"))


def test_all_that_is_unsupported_is_listed_at_once():
    text = """g (float[2] x) => (float[2] y, string[2] s) {
        a = local.Juggle(x)  b = Neg(a)  y = Relu <leak = 1> (b)  s = Cast <to = 8> (x) }"""
    reasons = dict(opened(parse(text)).unsupported())
    assert set(reasons) == {"local.Juggle", "Relu", "Cast"}
    assert "leak" in reasons["Relu"]
    assert "string" in reasons["Cast"]


@pytest.mark.parametrize("opset", [6, 1000])
def test_an_opset_that_weft_does_not_follow_is_named(opset):
    with pytest.raises(NotImplementedError, match=f"opset {opset}"):
        opened(parse("g (float[2] x) => (float[2] y) { y = Neg(x) }", opset)).run(floats(2))


def function(name, body):
    return f'<domain: "local", opset_import: ["" : 21, "local" : 1]> {name} (a) => (b) {{ {body} }}'


def test_functions_that_never_end_or_double_at_each_level_are_refused():
    header = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'
    main = "g (float[2] x) => (float[2] y) { y = local.f0(x) }"
    doubling = [function(f"f{n}", f"t = local.f{n + 1}(a) b = local.f{n + 1}(t)") for n in range(28)]
    for functions in (
        [function("f0", "b = local.f0(a)")],
        [*doubling, function("f28", f"c = Constant <value_ints = {[0] * 1000}> () b = Neg(a)")],
    ):
        with pytest.raises(NotImplementedError, match="functions"):
            opened(onnx.parser.parse_model(" ".join([header, main, *functions])))


def length_delimited(field, contents):
    """Python's protobuf has a limit on nesting of its own, so the bytes are written here."""
    header, size = [field << 3 | 2], len(contents)
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + contents


def test_nesting_is_limited():
    graph_of_model, node_of_graph, attribute_of_node, graph_of_attribute = 7, 1, 5, 6
    graph = b""
    for _ in range(5000):
        attribute = length_delimited(graph_of_attribute, graph)
        graph = length_delimited(node_of_graph, length_delimited(attribute_of_node, attribute))
    header = onnx.ModelProto(ir_version=10, opset_import=[helper.make_opsetid("", 21)]).SerializeToString()
    with pytest.raises(NotImplementedError, match="nested"):
        weft.Model(header + length_delimited(graph_of_model, graph))


def test_a_long_chain_runs():
    count = 5000
    nodes = [helper.make_node("Neg", [f"t{n}"], [f"t{n + 1}"]) for n in reversed(range(count))]
    first, last = (helper.make_tensor_value_info(f"t{n}", TensorProto.FLOAT, [2, 300]) for n in (0, count))
    model = helper.make_model(
        helper.make_graph(nodes, "g", [first], [last]), opset_imports=[helper.make_opsetid("", 21)]
    )
    assert_array_equal(opened(model).run(X)[f"t{count}"], X)


def test_a_file_from_the_onnx_library_with_external_data_runs(tmp_path):
    onnx.save(sum_with_constant(), tmp_path / "m.onnx", save_as_external_data=True, location="m.onnx.data")
    assert_array_equal(weft.Model(tmp_path / "m.onnx").run(X)["y"], X + W)
