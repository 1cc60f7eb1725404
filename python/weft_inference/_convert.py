"""Inputs that the extension cannot take as they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# For each kind of element, the kinds of Python's own numbers that it takes.
LITERAL_KINDS = {"b": "b", "i": "biu", "u": "biu", "f": "biuf"}


def dense_array(value: Any, dtype: np.dtype[Any], subject: bytes) -> NDArray[Any]:
    """The value as an aligned, contiguous array of that type. `subject` names the input and says what it takes.

    What has a type of its own must have the right one, since a cast would hide a forgotten scale or quantisation.
    """
    expected = subject.decode(errors="backslashreplace")
    try:
        found = np.asarray(value)
    except ValueError as problem:
        raise ValueError(f"{expected}, but the value is no array: {problem}") from None
    if found.dtype.newbyteorder("=") == dtype:
        return np.require(found, dtype, ["C_CONTIGUOUS", "ALIGNED"])

    is_literal = isinstance(value, list | tuple | int | float)
    if not is_literal or (found.size > 0 and found.dtype.kind not in LITERAL_KINDS[dtype.kind]):
        name = found.dtype if hasattr(value, "dtype") or is_literal else type(value).__name__
        raise TypeError(f"{expected}, but got {name}")
    with np.errstate(over="ignore"):
        converted = found.astype(dtype, order="C")
    lost = np.isinf(converted) & ~np.isinf(found) if dtype.kind == "f" else converted != found
    if np.any(lost):
        raise ValueError(f"{expected}, which cannot hold {found[lost].flat[0]}")
    return converted
