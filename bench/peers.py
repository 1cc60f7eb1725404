"""Loads a model into each of the engines that Weft is compared with. An engine is imported only when it is used."""

import ctypes
import importlib
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

Invoke = Callable[[], object]


def noise(shape: int | Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, shape) if np.dtype(dtype).kind == "f" else rng.integers(0, 100, shape)
    return values.astype(dtype)


def litert_interpreter(path: Path, threads: int, delegate: str | None = None, allocate: bool = True) -> Any:
    """With LiteRT's default XNNPACK delegate, or else with the given library in its place."""
    package = "ai_edge_litert" if importlib.util.find_spec("ai_edge_litert") else "tensorflow.lite.python"
    api = importlib.import_module(f"{package}.interpreter")
    options = {}
    if delegate:
        options["experimental_delegates"] = [api.load_delegate(delegate, {"num_threads": str(threads)})]
        options["experimental_op_resolver_type"] = api.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    engine = api.Interpreter(str(path), num_threads=threads, **options)
    if allocate:
        engine.allocate_tensors()
    return engine


def litert(path: Path, threads: int, delegate: str | None = None) -> Invoke:
    engine = litert_interpreter(path, threads, delegate)
    for port in engine.get_input_details():
        engine.set_tensor(port["index"], noise(port["shape"], port["dtype"]))
    invoke: Invoke = engine.invoke
    return invoke


def onnxruntime(path: Path, threads: int) -> Invoke:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    ort = importlib.import_module("onnxruntime")
    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    engine = ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    feed = {port.name: noise(port.shape, np.float32) for port in engine.get_inputs()}
    return lambda: engine.run(None, feed)


def openvino_library() -> ctypes.CDLL:
    """The C library, which the wheel and the conda package both ship."""
    wheel = importlib.util.find_spec("openvino")
    if wheel and wheel.origin:
        folder = Path(wheel.origin).parent / "libs"
    else:
        folder = Path(os.environ.get("OPENVINO_LIB", Path(sys.prefix) / "lib"))
    found = sorted(folder.glob("libopenvino_c.so*"))
    if not found:
        raise ImportError(f"no libopenvino_c in {folder}")
    return ctypes.CDLL(str(found[0]))


class OpenVinoShape(ctypes.Structure):
    _fields_ = [("rank", ctypes.c_int64), ("dims", ctypes.POINTER(ctypes.c_int64))]


def openvino(path: Path, threads: int, feed: dict[str, NDArray[Any]] | None = None, precision: str = "f32") -> Invoke:
    """Without a feed, the inputs are noise."""
    library = openvino_library()

    def call(name: str, *arguments: object) -> None:
        if getattr(library, name)(*arguments) != 0:
            raise RuntimeError(f"{name} failed")

    core, model, request, tensor, data = (ctypes.c_void_p() for _ in range(5))
    count, size, out = ctypes.c_size_t(), ctypes.c_size_t(), ctypes.byref
    hints = f"PERFORMANCE_HINT LATENCY INFERENCE_NUM_THREADS {threads} INFERENCE_PRECISION_HINT {precision}"
    settings = hints.encode().split()
    call("ov_core_create", out(core))
    setting_count = ctypes.c_size_t(len(settings))
    call("ov_core_compile_model_from_file", core, bytes(path), b"CPU", setting_count, out(model), *settings)
    call("ov_compiled_model_create_infer_request", model, out(request))
    for name, given in (feed or {}).items():
        call("ov_infer_request_get_tensor", request, name.encode(), out(tensor))
        call("ov_tensor_set_shape", tensor, OpenVinoShape(given.ndim, (ctypes.c_int64 * given.ndim)(*given.shape)))
        if given.size:
            call("ov_tensor_data", tensor, out(data))
            ctypes.memmove(data, given.tobytes(), given.nbytes)
    if feed is None:
        call("ov_compiled_model_inputs_size", model, out(count))
    for index in range(count.value):
        call("ov_infer_request_get_input_tensor_by_index", request, ctypes.c_size_t(index), out(tensor))
        call("ov_tensor_get_size", tensor, out(size))
        elements = size.value
        if not elements:
            raise RuntimeError("an input has no fixed shape")
        call("ov_tensor_get_byte_size", tensor, out(size))
        call("ov_tensor_data", tensor, out(data))
        values = noise(elements, np.float32 if size.value == 4 * elements else np.uint8)
        ctypes.memmove(data, values.tobytes().ljust(size.value, b"\0"), size.value)
    return lambda: call("ov_infer_request_infer", request)


class Peer(NamedTuple):
    load: Callable[..., Invoke]
    suffix: str
    title: str
    package: str


PEERS = {
    "litert": Peer(litert, ".tflite", "LiteRT (XNNPACK)", "ai-edge-litert"),
    "openvino": Peer(openvino, ".tflite", "OpenVINO", "openvino"),
    "onnxruntime": Peer(onnxruntime, ".onnx", "ONNX Runtime", "onnxruntime"),
}
