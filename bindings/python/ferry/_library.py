"""The functions of libferry, and the exceptions for their failures."""

from __future__ import annotations

import errno
import os

from . import _errors, _extension

lib = _extension.lib

_LEASE_HINT = (
    "; an array made from a tensor by DLPack or the buffer protocol is such a lease until it is"
    " deleted, so delete it, work through it, or make it from tensor.read_only() if all only read"
)
_STATUS_NAMES = {number: name for name, number in _extension.ENUMS["status"].items()}


def _last_error(number: int) -> _errors.Error:
    record, status = lib.last_error(), _STATUS_NAMES[number]
    message, call, path = record.message, record.call, record.path
    backend, code, index, count = record.backend, record.code, record.index, record.count
    kind = _errors.BY_STATUS[status]
    if kind is _errors.FileError and code in (errno.EACCES, errno.EPERM):
        kind = _errors.FilePermissionError
    error = kind(message)
    error.message = message + _LEASE_HINT if kind is _errors.BusyError else message
    error.status, error.backend = status, None if backend == "none" else backend
    error.call, error.path = call, path
    error.code, error.index, error.count = code, index, count
    if isinstance(error, OSError) and code and not error.backend:
        error.errno, error.strerror, error.filename = code, os.strerror(code), error.path
    return error


_extension.set_error_factory(_last_error)
