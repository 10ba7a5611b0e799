"""An exception for each status. Each is also the built-in one that means the same."""

from __future__ import annotations

from ._public import public


@public
class Error(Exception):
    """A failed call. Each subclass is also the built-in exception that means the same.

    status, message: what failed, as a word such as "file_not_found" and as a sentence
    backend: whose driver failed, if one did
    call, code: the driver or system call that failed, and its CUresult, cl_int or errno
    path: of the file concerned
    index, count: the number of a device that was not found, and how many there are
    """

    status: str = ""
    message: str = ""
    backend: str | None = None
    call: str | None = None
    code: int = 0
    path: str | None = None
    index: int = -1
    count: int = 0

    def __str__(self) -> str:
        return self.message or super().__str__()


@public
class NotReadyError(Error, TimeoutError):
    """The work had not finished when the time was up."""


@public
class InvalidArgumentError(Error, ValueError):
    """A call was refused, and changed nothing."""


@public
class OutOfRangeError(Error, IndexError):
    """Past the end of a buffer, an axis or a file."""


@public
class OutOfMemoryError(Error, MemoryError):
    """The host or a device is full."""


@public
class UnsupportedError(Error, NotImplementedError):
    """Ferry or the driver cannot do that, or nothing can carry bytes between the two ends."""


@public
class BusyError(Error, BufferError):
    """The bytes are leased."""


@public
class UninitializedError(Error, ValueError):
    """A read of bytes that were never written."""


@public
class FileError(Error, OSError):
    """A file could not be opened, read or written."""


@public
class MissingFileError(FileError, FileNotFoundError):
    """There is no such file."""


@public
class FilePermissionError(FileError, PermissionError):
    """The file's permissions do not allow it."""


@public
class BadFormatError(Error, ValueError):
    """A file is damaged, or is not what it should be."""


@public
class DeviceNotFoundError(Error, LookupError):
    """No hardware matches the selector."""


@public
class DriverError(Error, RuntimeError):
    """A driver's call failed."""


@public
class DeviceLostError(DriverError):
    """The device can do no more work in this process."""


@public
class DeviceAssertError(DeviceLostError):
    """A kernel's assertion failed."""


@public
class BuildError(Error, RuntimeError):
    """Code did not compile or link. The message holds the log."""


@public
class WouldBlockError(Error, RuntimeError):
    """A blocking call from a host kernel."""


@public
class CancelledError(Error, RuntimeError):
    """The operation was cancelled."""


BY_STATUS: dict[str, type[Error]] = {
    "not_ready": NotReadyError,
    "invalid_argument": InvalidArgumentError,
    "out_of_range": OutOfRangeError,
    "out_of_memory": OutOfMemoryError,
    "unsupported": UnsupportedError,
    "busy": BusyError,
    "would_block": WouldBlockError,
    "uninitialized": UninitializedError,
    "no_route": UnsupportedError,
    "transfer_failed": FileError,
    "file_not_found": MissingFileError,
    "file_error": FileError,
    "device_not_found": DeviceNotFoundError,
    "device_assert": DeviceAssertError,
    "device_lost": DeviceLostError,
    "build_failed": BuildError,
    "driver_error": DriverError,
    "cancelled": CancelledError,
    "bad_format": BadFormatError,
}
