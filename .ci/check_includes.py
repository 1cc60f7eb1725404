"""Includes point down the layers only, and what lies above the core uses nothing of it but the public headers.

The exception is base/system, which stands for the operating system in every layer.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From the top down. A folder may include from itself and from those after it.
CORE = [
    "subgraph/api",
    "subgraph/runtime",
    "subgraph/plan",
    "subgraph/simplify",
    "subgraph/kinds",
    "subgraph/graph",
    "operators/sequence",
    "operators/convolution",
    "operators/attention",
    "operators/gemm",
    "operators/reduce",
    "operators/image",
    "operators/movement",
    "operators/elementwise",
    "operators",
    "weights",
    "ukernels",
    "base",
    "base/system",
]

# For each folder above the core, the others that it may include from.
ABOVE_CORE = {
    "cli": ["client"],
    "client": [],
    "formats": ["tflite", "onnx", "model"],
    "tflite": ["model"],
    "onnx": ["model"],
    "xnnpack": ["model"],
    "model": [],
}


def layer_of(path: str) -> str | None:
    """The innermost layer that holds a path relative to src/."""
    holders = [layer for layer in [*CORE, *ABOVE_CORE] if path.startswith(layer + "/")]
    return max(holders, key=len, default=None)


def allowed_from(layer: str) -> list[str]:
    return CORE[CORE.index(layer) :] if layer in CORE else [layer, *ABOVE_CORE[layer], "base/system"]


def problems(source: Path, allowed: list[str]) -> list[str]:
    found = []
    for included in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', source.read_text(), re.MULTILINE):
        layer = layer_of(included)
        if ".." in included or (layer and layer not in allowed):
            found.append(f"{source.relative_to(ROOT)} may not include {included}")
    return found


def main() -> None:
    found = [problem for header in (ROOT / "include").rglob("*.h") for problem in problems(header, [])]
    for source in sorted((ROOT / "src").rglob("*")):
        if source.suffix not in {".h", ".cc"}:
            continue
        layer = layer_of(source.relative_to(ROOT / "src").as_posix())
        found += problems(source, allowed_from(layer)) if layer else [f"{source.relative_to(ROOT)} is in no layer"]
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
