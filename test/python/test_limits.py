"""Small files that ask for too much. The program runs under caps on memory and time, so a refusal must come first."""

import resource
import subprocess

import numpy as np
import pytest
from engines import BUILD
from models import Model, floats, ints, options
from onnx import helper

from onnx_graphs import parse

MOST_BYTES, MOST_PROCESSOR_SECONDS = 2 << 30, 30


def set_caps():
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_PROCESSOR_SECONDS, MOST_PROCESSOR_SECONDS))


def on_ones(body, *sides, **constants):
    """x plus the sum of what `body` makes of a constant of ones."""
    text = f"""g (float[1] x) => (y) {{
        ones = ConstantOfShape <value = float[1] {{1}}> (sides)
        {body}
        total = ReduceSum <keepdims = 0> (made)
        y = Add (x, total)
    }}"""
    return parse(text, sides=np.int64(sides), **constants).SerializeToString()


def long_chain_on_a_constant():
    chain = "\n".join(f"s{i + 1} = Sin (s{i})" for i in range(2000))
    return on_ones(f"s0 = Identity (ones) {chain} made = Identity (s2000)", 4000, 4000)


def constant_that_is_looked_at_again_and_again():
    looks = "\n".join(f"a{i} = ArgMax (ones) b{i} = Squeeze (x, a{i})" for i in range(2000))
    total = ", ".join(f"b{i}" for i in range(2000))
    return on_ones(f"{looks} made = Sum ({total})", 1 << 24)


def tflite_product_of_constants():
    model = Model()
    ones = model.add("FILL", [ints(9000, 9000), np.float32(1)], outputs=[model.tensor()])
    product = model.add("BATCH_MATMUL", [ones, ones], options("BatchMatMul"))
    model.add("ADD", [model.input(floats(1)), model.add("SUM", [product, ints(0, 1)], options("Reducer"))])
    return model.serialize()


def tflite_calls(depth, calls_each):
    model = graph = Model()
    for _ in range(depth):
        inner, x = graph.subgraph(), graph.input(floats(1))
        for _ in range(calls_each):
            branches = options("If", thenSubgraphIndex=inner.index, elseSubgraphIndex=inner.index)
            x = graph.add("IF", [np.array([True]), x], branches, [graph.tensor()])
        graph = inner
    graph.add("NEG", [graph.input(floats(1))])
    return model.serialize()


def very_many_empty_nodes():
    model = parse("g (float[1] x) => (y) { y = Neg (x) }")
    model.graph.MergeFromString(b"\x0a\x00" * (5 << 20))
    return model.SerializeToString()


def sparse_constant():
    model = parse("g (float[1] x) => (y) { y = Add (x, sparse) }", sparse=np.float32([1]))
    values, indices = model.graph.initializer.pop(), helper.make_tensor("", 7, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [1 << 15, 1 << 15]))
    return model.SerializeToString()


def huge_result():
    text = "g (float[1] x) => (y) { y = Expand (x, sides) }"
    return parse(text, sides=np.int64([1 << 30, 1 << 30])).SerializeToString()


FOLDING = "computing its constants would take far more"
GREEDY_FILES = {
    "large constant": (lambda: on_ones("made = Sin (ones)", 40000, 40000), FOLDING),
    "product": (lambda: on_ones("made = MatMul (ones, ones)", 9000, 9000), FOLDING),
    "convolution": (lambda: on_ones("made = Conv <pads = [999, 999, 999, 999]> (ones, ones)", 1, 1, 999, 999), FOLDING),
    "pooling": (lambda: on_ones("made = MaxPool <kernel_shape = [2000, 2000]> (ones)", 1, 1, 4000, 4000), FOLDING),
    "chain": (long_chain_on_a_constant, FOLDING),
    "looks": (constant_that_is_looked_at_again_and_again, FOLDING),
    "product in TFLite": (tflite_product_of_constants, FOLDING),
    "deep calls": (lambda: tflite_calls(200, 1), "calls nest over 32 deep"),
    "calls that multiply": (lambda: tflite_calls(30, 4), "over 4194304 operators"),
    "nodes": (very_many_empty_nodes, "over 2097152 nodes"),
    "sparse": (sparse_constant, "far more memory"),
    "result": (huge_result, "elements"),
}


def run_capped(folder, command, file, *words):
    (folder / "model").write_bytes(file)
    arguments = [BUILD / "weft", command, folder / "model", "--threads", "1", *words]
    return subprocess.run(arguments, preexec_fn=set_caps, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", GREEDY_FILES)
def test_a_greedy_file_is_refused_by_name(name, tmp_path):
    make, reason = GREEDY_FILES[name]
    file = make()
    timed, inspected = (run_capped(tmp_path, command, file) for command in ("bench", "inspect"))
    assert timed.returncode == 1
    assert reason in timed.stderr
    assert reason in inspected.stdout + inspected.stderr


def test_a_small_file_may_still_compute_a_large_table(tmp_path):
    np.save(tmp_path / "x.npy", np.float32([1]))
    done = run_capped(tmp_path, "run", on_ones("made = Trilu (ones)", 4096, 4096), "--input", tmp_path / "x.npy")
    assert f"{1 + 4096 * 4097 // 2:g}" in done.stdout
