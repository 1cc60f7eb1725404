"""Runs TensorFlow Lite and ONNX models on the CPU.

model = weft_inference.Model("model.tflite")
outputs = model.run({"pixels": array})
"""

from ._core import version as _version
from ._hosts import add_to_onnxruntime, delegate_path, provider_path
from ._model import Model, Port, Signature, Step

__all__ = ["Model", "Port", "Signature", "Step", "add_to_onnxruntime", "delegate_path", "provider_path"]
__version__ = _version
