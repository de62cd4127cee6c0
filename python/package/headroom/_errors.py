"""Each of the command's exit codes has an exception."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headroom._record import Record


class Error(Exception):
    """This is the base of Headroom's exceptions. One of this very type is a bug in Headroom."""

    code = 70
    """The exit code that the command gives for it."""
    record: "Record | None" = None
    """What had been measured when the error came, if anything."""


class ResultError(Error):
    """A limit was missed, a model gave NaN, or an optimizer broke it."""

    code = 1


class InputError(Error, ValueError):
    """An argument or a file is wrong."""

    code = 2


class MachineError(Error, RuntimeError):
    """A library, a device, the disk or the network is missing or has failed."""

    code = 3


def error_for(code: int, message: str) -> Error:
    kinds = {kind.code: kind for kind in (ResultError, InputError, MachineError)}
    return kinds.get(code, Error)(message)
