from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Name, type, shape, scale, zero point.
_Port: TypeAlias = tuple[str, np.dtype[Any] | None, tuple[int | str | None, ...] | None, float | None, int | None]
# Name, kernel, output shape, multiply-adds, nanoseconds.
_Step: TypeAlias = tuple[str, str, tuple[int, ...], int, int]

version: str

class Model:
    def __init__(
        self,
        source: bytes,
        is_path: bool,
        threads: int,
        cache: bytes | None,
        check_sizes: bool,
        fp16: bool,
        precision: str,
        profile: bool,
    ) -> None: ...
    def signatures(self) -> list[tuple[str, list[_Port], list[_Port]]]: ...
    def metadata(self) -> dict[str, bytes]: ...
    def run(self, signature: int, inputs: object, into: object) -> dict[str, NDArray[Any]]: ...
    def latest_call(self) -> tuple[int, list[tuple[int, ...]]] | None: ...
    def reset(self) -> None: ...
    def unsupported(self) -> list[tuple[str, str]]: ...
    def steps(self) -> list[_Step]: ...
