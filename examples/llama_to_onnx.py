#!/usr/bin/env python3
"""Write a Hugging Face checkpoint of the Llama architecture as an ONNX file, with ONNX Runtime's fused operators.

    llama_to_onnx.py HuggingFaceTB/SmolLM2-135M-Instruct q4 model.onnx

q4 and q8 have blocks of 32 weights, rounded as llama.cpp's Q4_0 and Q8_0 are. int8 quantises activations too, and has
7-bit weights, which ONNX Runtime's AVX2 kernel cannot overflow. The graph gives logits for the last position only.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.numpy  # It reads bfloat16 once onnx has taught NumPy that type.
from huggingface_hub import snapshot_download
from onnx import TensorProto, helper, numpy_helper

KINDS = ["q4", "q8", "int8", "fp32"]
CONTRIB = "com.microsoft"
BLOCK = 32
# The graph below is right for these settings alone. An absent one has this value too.
REQUIRED_SETTINGS = {"hidden_act": "silu", "rope_scaling": None, "attention_bias": False, "mlp_bias": False}


class Checkpoint:
    def __init__(self, name: str) -> None:
        """`name` is a folder, or a model on the Hugging Face hub."""
        patterns = ["*config.json", "tokenizer.json", "chat_template.jinja", "model*.safetensors"]
        self.folder = Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=patterns))
        self.config = self.read_json("config.json")
        if self.config.get("model_type") != "llama":
            raise ValueError(f"{name} is a {self.config.get('model_type')} model, not a llama")
        for key, value in REQUIRED_SETTINGS.items():
            if self.config.get(key, value) != value:
                raise ValueError(f"{name} has {key} = {self.config[key]}, but only {value} is converted")
        rope = self.config.get("rope_parameters") or self.config
        if rope.get("rope_type", "default") != "default":
            raise ValueError(f"{name} has {rope['rope_type']} rotary embedding, which is not converted")
        self.rope_base: float = rope.get("rope_theta", 10000)
        self.layers: int = self.config["num_hidden_layers"]
        self.heads: int = self.config["num_attention_heads"]
        self.cache_heads: int = self.config.get("num_key_value_heads") or self.heads
        self.head_size: int = self.config.get("head_dim") or self.config["hidden_size"] // self.heads

    def read_json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def read_weights(self) -> dict[str, np.ndarray]:
        files = [safetensors.numpy.load_file(path) for path in self.folder.glob("model*.safetensors")]
        return {name: values.astype(np.float32) for file in files for name, values in file.items()}

    def cache_names(self) -> dict[str, str]:
        """For each input that holds keys or values, the output that continues it."""
        parts = [f"{layer}.{part}" for layer in range(self.layers) for part in ("key", "value")]
        return {f"past_key_values.{part}": f"present.{part}" for part in parts}

    def empty_caches(self, tokens: int) -> dict[str, np.ndarray]:
        shape = (1, self.cache_heads, tokens, self.head_size)
        return {name: np.zeros(shape, np.float32) for name in self.cache_names()}


def quantize_blocks(matrix: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """MatMulNBits' codes and scales for an [outputs, inputs] matrix."""
    values = matrix.reshape(len(matrix), -1, BLOCK)
    peak = np.take_along_axis(values, np.abs(values).argmax(-1, keepdims=True), -1)
    scale = peak / -8 if bits == 4 else np.abs(peak) / 127
    steps = values * np.divide(1, scale, out=np.zeros_like(scale), where=scale != 0)
    if bits == 4:
        nibbles = np.minimum(steps + 8.5, 15).astype(np.uint8)
        codes = nibbles[..., 0::2] | nibbles[..., 1::2] << 4
    else:
        codes = (np.trunc(steps.astype(np.float64) + np.copysign(0.5, steps)) + 128).astype(np.uint8)
    return codes, scale.astype(np.float16).astype(np.float32).ravel()


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(self, operator: str, *inputs: Any, outputs: list[str] | None = None, **attributes: Any) -> str:
        """Inputs are names or constants. Returns the first output's name."""
        name = f"{operator}_{len(self.nodes)}"
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = outputs or [name]
        self.nodes.append(helper.make_node(operator, names, outputs, name, **attributes))
        return outputs[0]

    def linear(self, x: str, matrix: np.ndarray, kind: str, outputs: list[str] | None = None) -> str:
        if kind == "fp32":
            return self.node("MatMul", x, matrix.T, outputs=outputs)
        if kind == "int8":
            scales = np.abs(matrix).max(1) / 63
            weights = np.rint(matrix.T / scales).astype(np.int8)
            codes, scale, zero = (f"{x}_{len(self.nodes)}_{part}" for part in ("codes", "scale", "zero"))
            self.node("DynamicQuantizeLinear", x, outputs=[codes, scale, zero])
            sums = self.node("MatMulInteger", codes, weights, zero, np.zeros(len(matrix), np.int8))
            floats = self.node("Cast", sums, to=TensorProto.FLOAT)
            return self.node("Mul", floats, self.node("Mul", scale, scales), outputs=outputs)
        bits = int(kind.removeprefix("q"))
        format_: dict[str, Any] = {"N": matrix.shape[0], "K": matrix.shape[1], "bits": bits, "block_size": BLOCK}
        blocks = quantize_blocks(matrix, bits)
        return self.node("MatMulNBits", x, *blocks, outputs=outputs, domain=CONTRIB, accuracy_level=4, **format_)


def build_graph(checkpoint: Checkpoint, kind: str) -> Graph:
    graph, weights = Graph(), checkpoint.read_weights()
    epsilon, head_size = checkpoint.config["rms_norm_eps"], checkpoint.head_size

    def add_and_normalize(residual: str, update: str, gain: np.ndarray) -> tuple[str, str]:
        outputs = [f"{update}_normal", "", "", f"{update}_sum"]
        operator = "SkipSimplifiedLayerNormalization"
        graph.node(operator, residual, update, gain, outputs=outputs, domain=CONTRIB, epsilon=epsilon)
        return outputs[3], outputs[0]

    frequencies = checkpoint.rope_base ** (-np.arange(0, head_size, 2) / head_size)
    angles = np.outer(np.arange(checkpoint.config["max_position_embeddings"]), frequencies)
    cos, sin = (graph.constant(function(angles).astype(np.float32)) for function in (np.cos, np.sin))
    lengths = graph.node("ReduceSum", "attention_mask", [1], keepdims=0)
    last = graph.node("Cast", graph.node("Sub", lengths, 1), to=TensorProto.INT32)
    total = graph.node("Cast", graph.node("Gather", graph.node("Shape", "attention_mask"), 1), to=TensorProto.INT32)

    def attend(x: str, layer: int) -> str:
        prefix = f"model.layers.{layer}.self_attn"
        qkv = graph.linear(x, np.concatenate([weights[f"{prefix}.{part}_proj.weight"] for part in "qkv"]), kind)
        past = [f"past_key_values.{layer}.key", f"past_key_values.{layer}.value"]
        attended = graph.node(
            "GroupQueryAttention",
            *[qkv, "", "", *past, last, total, cos, sin],
            outputs=[f"attention_{layer}", f"present.{layer}.key", f"present.{layer}.value"],
            domain=CONTRIB,
            num_heads=checkpoint.heads,
            kv_num_heads=checkpoint.cache_heads,
            scale=head_size**-0.5,
            do_rotary=1,
        )
        return graph.linear(attended, weights[f"{prefix}.o_proj.weight"], kind)

    def feed_forward(x: str, layer: int) -> str:
        prefix = f"model.layers.{layer}.mlp"
        gate, up = (graph.linear(x, weights[f"{prefix}.{part}_proj.weight"], kind) for part in ("gate", "up"))
        silu = graph.node("Mul", gate, graph.node("Sigmoid", gate))
        return graph.linear(graph.node("Mul", silu, up), weights[f"{prefix}.down_proj.weight"], kind)

    embedding = weights["model.embed_tokens.weight"]
    gains = [weights[f"model.layers.{layer}.input_layernorm.weight"] for layer in range(checkpoint.layers)]
    gains.append(weights["model.norm.weight"])
    residual = graph.node("Gather", embedding, "input_ids")
    x = graph.node("SimplifiedLayerNormalization", residual, gains[0], epsilon=epsilon, axis=-1)
    for layer in range(checkpoint.layers):
        gain = weights[f"model.layers.{layer}.post_attention_layernorm.weight"]
        residual, x = add_and_normalize(residual, attend(x, layer), gain)
        residual, x = add_and_normalize(residual, feed_forward(x, layer), gains[layer + 1])
    # Like llama.cpp's, this matrix never has fewer than 8 bits.
    head = weights.get("lm_head.weight", embedding)
    graph.linear(graph.node("Gather", x, [-1], axis=1), head, "q8" if kind == "q4" else kind, ["logits"])
    return graph


def write(checkpoint: Checkpoint, kind: str, path: Path) -> None:
    """The weights go to a second file beside the model, which appears last."""

    def cache(name: str, length: str) -> onnx.ValueInfoProto:
        shape: list[str | int] = ["batch", checkpoint.cache_heads, length, checkpoint.head_size]
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    inputs = [
        helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "sequence"]),
        helper.make_tensor_value_info("attention_mask", TensorProto.INT64, ["batch", "total"]),
        *(cache(name, "past") for name in checkpoint.cache_names()),
    ]
    outputs = [
        helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 1, checkpoint.config["vocab_size"]]),
        *(cache(name, "total") for name in checkpoint.cache_names().values()),
    ]
    graph = build_graph(checkpoint, kind)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "llama", inputs, outputs, graph.constants),
        ir_version=10,
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        data = f"{path.name}.data"
        onnx.save(model, Path(scratch, path.name), save_as_external_data=True, location=data)
        for name in (data, path.name):
            Path(scratch, name).replace(path.with_name(name))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft"


def converted(checkpoint: Checkpoint, kind: str) -> Path:
    """The checkpoint's ONNX file in the user's cache, which is written on first use and when the weights change."""
    path = cache_folder() / checkpoint.folder.resolve().relative_to("/") / f"{kind}.onnx"
    changed = max(file.lstat().st_ctime for file in checkpoint.folder.glob("*.safetensors"))
    if not path.exists() or path.stat().st_mtime < changed:
        write(checkpoint, kind, path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", help="a name on the hub, or a folder")
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    write(Checkpoint(args.checkpoint), args.kind, args.out)


if __name__ == "__main__":
    main()
