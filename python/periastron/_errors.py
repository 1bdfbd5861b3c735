"""An exception for each of the library's statuses."""


class Error(Exception):
    """Any failure of the work. Raised as itself for one of no other kind, such as a device's."""

    __module__ = "periastron"


class OutOfMemoryError(Error, MemoryError):
    """On the host or the device."""

    __module__ = "periastron"


class UnknownFormatError(Error, ValueError):
    """An input is of no kind that can be read."""

    __module__ = "periastron"


class FileError(Error, OSError):
    """A file is damaged, in use, or not to be read or written."""

    __module__ = "periastron"


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder is not there."""

    __module__ = "periastron"


class BadValueError(Error, ValueError):
    """A setting or an array cannot be used."""

    __module__ = "periastron"


BY_STATUS: dict[int, type[Error]] = {
    1: OutOfMemoryError,
    2: UnknownFormatError,
    3: FileError,
    4: BadValueError,
}


def error_of(status: int, message: str) -> Error:
    # No status says so, but the library's messages are those of the C locale.
    if message.endswith(": No such file or directory"):
        return MissingFileError(message)
    return BY_STATUS.get(status, Error)(message)
