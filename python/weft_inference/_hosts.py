"""Weft as a plug-in of LiteRT and of ONNX Runtime. The package depends on neither."""

import importlib
import threading
from pathlib import Path
from typing import Any, TypeVar

PROVIDER_NAME = "WeftExecutionProvider"

SessionOptions = TypeVar("SessionOptions")

_registering = threading.Lock()


def _library_path(name: str) -> str:
    path = Path(__file__).absolute().with_name(name)
    if not path.exists():
        raise FileNotFoundError(f"this build of Weft has no {name}")
    return str(path)


def delegate_path() -> str:
    """The LiteRT delegate, for `load_delegate`."""
    return _library_path("libweft_litert.so")


def provider_path() -> str:
    """The ONNX Runtime plug-in, for `register_execution_provider_library`."""
    return _library_path("libweft_ort.so")


def add_to_onnxruntime(options: SessionOptions, **settings: str | int | bool) -> SessionOptions:
    """Makes the sessions of these `onnxruntime.SessionOptions` run on Weft, and returns the options.

    `settings` are the provider's own options. ONNX Runtime still runs the operators that Weft lacks.
    """
    runtime: Any = importlib.import_module("onnxruntime")
    if tuple(map(int, runtime.__version__.split(".")[:2])) < (1, 24):
        raise RuntimeError(f"Weft's provider needs ONNX Runtime 1.24 or later, not {runtime.__version__}")

    def devices() -> list[Any]:
        return [device for device in runtime.get_ep_devices() if device.ep_name == PROVIDER_NAME]

    with _registering:
        if not devices():
            runtime.register_execution_provider_library(PROVIDER_NAME, provider_path())
    texts = {key: str(int(value) if isinstance(value, bool) else value) for key, value in settings.items()}
    runtime.SessionOptions.add_provider_for_devices(options, devices(), texts)
    return options
