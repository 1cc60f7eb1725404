"""Finds model files by name, in a folder that has one subfolder for each group of models."""

import argparse
import lzma
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UNPACKED = Path(tempfile.gettempdir()) / "weft-models"


def model_name(model: str | Path) -> str:
    return Path(model).name.removesuffix(".xz").removesuffix(".tflite")


def unpack(packed: Path) -> Path:
    path = UNPACKED / packed.stem
    if not path.exists() or path.stat().st_mtime < packed.stat().st_mtime:
        UNPACKED.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.partial")
        partial.write_bytes(lzma.decompress(packed.read_bytes()))
        partial.rename(path)
    return path


@dataclass
class ModelFolder:
    path: Path

    def locate(self, model: str, suffix: str) -> Path | None:
        """The file of that format for a model given by name or path. One that is packed with xz is unpacked."""
        given = Path(model)
        name = model_name(given) + suffix
        for folder in [given.parent] if given.is_file() else sorted(self.path.glob("*/")):
            if (folder / name).exists():
                return folder / name
            if (folder / f"{name}.xz").exists():
                return unpack(folder / f"{name}.xz")
        return None

    def group(self, name: str) -> list[str]:
        return [model_name(path) for path in sorted((self.path / name).glob("*.tflite*"))]


def add_folder_option(parser: argparse.ArgumentParser) -> None:
    beside = ROOT.parent / "shared" / "models"
    parser.add_argument(
        "--models-dir",
        dest="folder",
        type=lambda text: ModelFolder(Path(text)),
        default=str(beside if beside.is_dir() else ROOT / "models"),
        help="the folder of groups of models (default %(default)s)",
    )
