"""The class `Model`, and what it tells about a file."""

import functools
import operator
import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

Inputs: TypeAlias = Mapping[str, ArrayLike] | Sequence[ArrayLike] | NDArray[Any]


@dataclass(frozen=True)
class Port:
    """An input or an output, as the file declares it."""

    name: str
    dtype: np.dtype[Any] | None
    """None if Weft lacks the type. float32 stands for bfloat16."""
    shape: tuple[int | str | None, ...] | None
    """An open size is its name, or None. The whole is None if the rank is open."""
    scale: float | None
    """For a quantised port, which holds codes: real value = scale * (code - zero_point)."""
    zero_point: int | None


@dataclass(frozen=True)
class Signature:
    """One way to call a model. All of them share its weights and its state."""

    inputs: list[Port]
    outputs: list[Port]


@dataclass(frozen=True)
class Step:
    """One operator of a run, with all that was fused into it."""

    name: str
    kernel: str
    output_shape: tuple[int, ...]
    multiply_adds: int
    milliseconds: float


class Model:
    """A TensorFlow Lite or ONNX model. Threads may share one, and then take turns."""

    signatures: dict[str, Signature]
    """By name, in the file's order. A file that names none has one, named ""."""
    inputs: list[Port]
    """Of the first signature."""
    outputs: list[Port]
    """Of the first signature."""

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes,
        threads: int | None = None,
        cache: str | os.PathLike[str] | None = None,
        *,
        check_sizes: bool = True,
        fp16: bool = False,
        precision: str = "fp32",
    ) -> None:
        """Opens a file by its path, or from its contents as `bytes`. Weights are packed by the first run.

        threads: the most to compute on; by default, one for each core that the process may use.
        cache: a folder in which packed weights are kept, so that the next process starts faster.
        check_sizes: whether to refuse inputs of other sizes than the file was made for.
        fp16: whether to compute in fp16 where the processor can, which is less precise.
        precision: "bf16" lets a matrix unit round the factors of products, and "bf16x3" lets it split them.
        """
        if threads is not None and operator.index(threads) < 1:
            raise ValueError(f"threads must be at least 1, not {threads}")
        if not isinstance(model, bytes):
            os.close(os.open(model, os.O_RDONLY | os.O_NONBLOCK))  # Raises the OSError that callers expect.
        self._open = functools.partial(
            _core.Model,
            source=model if isinstance(model, bytes) else _absolute(model),
            is_path=not isinstance(model, bytes),
            threads=operator.index(threads or 0),
            cache=None if cache is None else _absolute(cache),
            check_sizes=bool(check_sizes),
            fp16=bool(fp16),
            precision=precision,
        )
        self._core = self._open(profile=False)
        self.signatures = {}
        self._indices: dict[str | None, int] = {None: 0}
        self._all_signatures: list[Signature] = []
        for index, (name, inputs, outputs) in enumerate(self._core.signatures()):
            signature = Signature([Port(*port) for port in inputs], [Port(*port) for port in outputs])
            self._all_signatures.append(signature)
            self.signatures.setdefault(name, signature)
            self._indices.setdefault(name, index)
        self.inputs = self._all_signatures[0].inputs
        self.outputs = self._all_signatures[0].outputs

    def run(
        self, inputs: Inputs, *, signature: str | None = None, into: dict[str, NDArray[Any]] | None = None
    ) -> dict[str, NDArray[Any]]:
        """Computes the outputs, and returns them by name in the model's order.

        inputs: arrays by name, or a list in the model's order, or the array of a model with one input.
        signature: by default, the first.
        into: arrays of the caller's to write these outputs to. One that is also an input is updated in place.
        """
        return self._core.run(self._index_of(signature), _as_collection(inputs), into)

    def reset(self) -> None:
        """Puts variables and recurrent state back to what they were when the model was opened."""
        self._core.reset()

    def profile(self, inputs: Inputs | None = None, *, signature: str | None = None, runs: int = 5) -> list[Step]:
        """Times each step, as the median of some runs. They are made on a copy, so the model's state does not change.

        Without inputs it uses made-up values, in the shapes of the latest run or else in the declared ones.
        """
        if runs < 1:
            raise ValueError(f"runs must be at least 1, not {runs}")
        index = self._index_of(signature)
        if inputs is None:
            latest = self._core.latest_call()
            if latest and (signature is None or latest[0] == index):
                index, shapes = latest
            else:
                shapes = [_declared_shape(port) for port in self._all_signatures[index].inputs]
            inputs = list(map(_sample, self._all_signatures[index].inputs, shapes))

        copy = self._open(profile=True)
        copy.run(index, _as_collection(inputs), None)  # Packs the weights and warms the caches.
        profiles = []
        for _ in range(runs):
            copy.reset()  # So that every run takes the same branches.
            copy.run(index, _as_collection(inputs), None)
            profiles.append(copy.steps())
        steps = []
        for turns in zip(*profiles, strict=False):
            name, kernel, output_shape, multiply_adds, _ = turns[0]
            nanoseconds = statistics.median(turn[-1] for turn in turns)
            steps.append(Step(name, kernel, output_shape, multiply_adds, nanoseconds / 1e6))
        return steps

    def unsupported(self) -> list[tuple[str, str]]:
        """The name of each operator that Weft cannot run, with the reason."""
        return self._core.unsupported()

    @property
    def metadata(self) -> dict[str, bytes]:
        """What else the file holds, such as a tokenizer or the exporter's notes."""
        return self._core.metadata()

    def _index_of(self, signature: str | None) -> int:
        try:
            return self._indices[signature]
        except KeyError:
            names = ", ".join(repr(name) for name in self.signatures if name) or "none"
            raise ValueError(f"the model has no signature {signature!r}; it has {names}") from None


def _absolute(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null character")
    return encoded if os.path.isabs(encoded) else os.path.join(os.getcwdb(), encoded)


def _as_collection(inputs: Inputs) -> object:
    if isinstance(inputs, (dict, list, tuple)):
        return inputs
    return dict(inputs) if isinstance(inputs, Mapping) else [inputs]


def _declared_shape(port: Port) -> tuple[int, ...]:
    if port.shape is None:
        raise ValueError(f"the input {port.name!r} has no declared shape, so the profile needs inputs")
    return tuple(size if isinstance(size, int) else 1 for size in port.shape)


def _sample(port: Port, shape: tuple[int, ...]) -> NDArray[Any]:
    """Integers are all 1, since they may be indices."""
    if port.dtype is not None and port.dtype.kind == "f":
        return np.asarray(np.random.default_rng(0).uniform(-1, 1, shape), port.dtype)
    return np.ones(shape, port.dtype)
