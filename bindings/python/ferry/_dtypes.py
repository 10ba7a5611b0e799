"""Ferry's dtypes, which go by NumPy's names, in the terms of NumPy and the buffer protocol."""

from __future__ import annotations

import importlib
import re
import sys
from functools import cache
from typing import Any

from ._convert import one_of
from ._extension import ENUMS
from ._library import lib

ITEMSIZES: dict[str, int] = {name: lib.dtype_bytes(name) for name in ENUMS["dtype"]}

FORMATS = {
    "bool": b"?",
    "int8": b"b",
    "int16": b"h",
    "int32": b"i",
    "int64": b"l",
    "uint8": b"B",
    "uint16": b"H",
    "uint32": b"I",
    "uint64": b"L",
    "float16": b"e",
    "float32": b"f",
    "float64": b"d",
    "float128": b"g",
    "complex64": b"Zf",
    "complex128": b"Zd",
    "complex256": b"Zg",
}
_FAMILIES = {
    "int": ("b", "h", "i", "l", "q", "n"),
    "uint": ("B", "H", "I", "L", "Q", "N", "c"),
    "float": ("e", "f", "d", "g"),
    "complex": ("Zf", "Zd", "Zg"),
}
_NATIVE_ORDER = "@=^" + ("<" if sys.byteorder == "little" else ">!")
_OF_PYTHON: dict[object, str] = {
    bool: "bool",
    int: "int64",
    float: "float64",
    complex: "complex128",
}
_LETTERS = {"i": "int", "u": "uint", "f": "float", "c": "complex"}


def _name_of_text(text: str) -> str:
    """NumPy's sized codes become names."""
    if re.fullmatch(r"[<>=|]?(\?|b1)", text):
        return "bool"
    if not (code := re.fullmatch(r"([<>=|]?)([iufc])(\d+)", text)):
        return text
    order, letter, size = code.groups()
    if order not in _NATIVE_ORDER + "|" and size != "1":
        raise ValueError(f"{text!r} is not in this machine's byte order")
    return f"{_LETTERS[letter]}{8 * int(size)}"


def _text_of(dtype: Any) -> str:
    if isinstance(dtype, str):
        return dtype
    if type(dtype).__module__ == "torch" and type(dtype).__name__ == "dtype":
        return str(dtype).rpartition(".")[2]
    if isinstance(dtype, type) and dtype in _OF_PYTHON:
        return _OF_PYTHON[dtype]
    if numpy := sys.modules.get("numpy"):
        if isinstance(dtype, numpy.dtype):
            return str(dtype)
        if isinstance(dtype, type) and (
            issubclass(dtype, numpy.generic) or hasattr(dtype, "dtype")
        ):
            return str(numpy.dtype(dtype))
    raise TypeError(
        f"dtype must be a name, a dtype of NumPy or PyTorch, or a type of number, not {dtype!r}"
    )


def name_of(dtype: object) -> str:
    text = _text_of(dtype)
    return text if text in ITEMSIZES else one_of(ITEMSIZES, _name_of_text(text))


@cache
def of_torch(dtype: object) -> str | None:
    return name if (name := _text_of(dtype)) in ITEMSIZES else None


def is_packed(name: str) -> bool:
    return name.endswith(("_x2", "_packed"))


@cache
def of_format(text: str, itemsize: int) -> str:
    """The dtype of a memoryview's elements."""
    code = text.lstrip(_NATIVE_ORDER)
    if code == "?":
        return "bool"
    for family, codes in _FAMILIES.items():
        if code in codes:
            return f"{family}{8 * itemsize}"
    raise TypeError(f"elements of the format {text!r} are not numbers in native order")


def scalar_kind(memory: memoryview) -> str:
    """What a kernel is told of a value: "integer", "float", or "bytes" for any other."""
    code = memory.format.lstrip(_NATIVE_ORDER) if memory.ndim == 0 else None
    if code in ("?", *_FAMILIES["int"], *_FAMILIES["uint"]):
        return "integer"
    return "float" if code in _FAMILIES["float"] else "bytes"


def for_numpy(name: str) -> Any:
    """Packed dtypes are bytes there, and ml_dtypes has the rest of those that NumPy lacks."""
    import numpy

    if is_packed(name):
        return numpy.dtype("uint8")
    return numpy.dtype(
        name if name in FORMATS else getattr(importlib.import_module("ml_dtypes"), name)
    )
