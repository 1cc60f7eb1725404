"""Random whole models, in both formats and through every way into Weft, against LiteRT and ONNX Runtime."""

import os
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import onnxruntime
import pytest
from ai_edge_litert import interpreter as litert
from engines import DELEGATE, NO_DELEGATES, Engine, assert_same, run_file

import weft_inference as weft
from dialects import Onnx, Tflite
from random_programs import random_program

SEEDS = range(round(100 * float(os.environ.get("WEFT_TEST_SCALE", "1"))))
TOLERANCE = 2e-4


def onnxruntime_run(file, on_weft=False):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if on_weft:
        weft.add_to_onnxruntime(options)
    session = onnxruntime.InferenceSession(file, options, enable_fallback=False)
    names = [port.name for port in session.get_inputs()]
    return lambda feed: session.run(None, dict(zip(names, feed, strict=True)))


def litert_run(file, on_weft=False):
    delegates = [litert.load_delegate(DELEGATE)] if on_weft else []
    return Engine(file, NO_DELEGATES, experimental_delegates=delegates).run


def host_results(open_in_host, file, feeds):
    return [open_in_host(file)(feed) for feed in feeds]


def reference_results(open_in_host, file, feeds, seed):
    """LiteRT's own kernels crash on a few of these models. Those are compared with their twins in ONNX."""
    with ProcessPoolExecutor(1) as child:
        try:
            return child.submit(host_results, open_in_host, file, feeds).result()
        except BrokenExecutor:
            return host_results(onnxruntime_run, *random_program(Onnx(), seed))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("dialect", "open_in_host"), [(Onnx, onnxruntime_run), (Tflite, litert_run)])
def test_a_random_model_gives_the_hosts_results(dialect, open_in_host, seed, tmp_path):
    file, feeds = random_program(dialect(), seed)
    references = reference_results(open_in_host, file, feeds, seed)
    model, plugin = weft.Model(file, threads=1 + seed % 2), open_in_host(file, on_weft=True)
    for feed, wanted in zip(feeds, references, strict=True):
        assert_same(model.run(feed).values(), wanted, TOLERANCE)
        assert_same(plugin(feed), wanted, TOLERANCE)
    (tmp_path / "model").write_bytes(file)
    unoptimised = run_file(tmp_path / "model", feeds[-1], "--no-rewrites", "--no-winograd", "--no-chains")
    assert_same(model.run(feeds[-1]).values(), unoptimised, TOLERANCE)
