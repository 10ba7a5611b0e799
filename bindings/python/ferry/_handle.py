"""Base classes for Python objects that own a reference to an object of the library."""

from __future__ import annotations

from typing import Any, NoReturn, TypeVar

from . import _extension

H = TypeVar("H", bound="Handle")
C = TypeVar("C", bound="Closable")


class Handle(_extension.Handle):
    """Releases its reference when it is collected. `lib` takes it, and fills an empty one."""

    @classmethod
    def _made_by(cls: type[H], function: Any, *arguments: object) -> H:
        """Without the constructor, by a function whose last parameter receives the reference."""
        made = cls.__new__(cls)
        function(*arguments, made)
        return made

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a ferry.{type(self).__name__} cannot be pickled or copied")


class Closable(Handle):
    """A handle that the program can close, even while another thread or a callback uses it."""

    def _held(self: C) -> C:
        """A further reference for a `with` block, which a concurrent close does not affect."""
        return self._made_by(self._share_with)

    def close(self) -> None:
        """Closes its files. Work that has begun goes on, and what was loaded stays."""
        self._close()

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
