"""The errors that reach a user. Each message says what is wrong and what to do about it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager


class LemmataError(Exception):
    """A fault of ours, or of the machine."""

    http_status = 503
    exit_code = 3


class BadInput(LemmataError):
    """The request, a file or a setting is wrong."""

    http_status = 400
    exit_code = 2


class Refused(LemmataError):
    """The request is well formed, and the project's state does not allow it."""

    http_status = 409
    exit_code = 1


class TooMany(Refused):
    """The caller has reached a limit. The same request will be taken later."""

    http_status = 429

    def __init__(self, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The seconds to wait before asking again. None if waiting alone may never help."""


class Unauthorized(BadInput):
    http_status = 401


class Forbidden(BadInput):
    http_status = 403


class NotFound(BadInput):
    http_status = 404


class TooLarge(BadInput):
    http_status = 413


def access_error(error: BaseException) -> LemmataError | None:
    """Returns an error that names the folder or file to which the system refused access, if `error` is of that kind."""
    if not (isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)):
        return None
    if not isinstance(error.filename, str | bytes | os.PathLike):
        return None
    path = os.path.abspath(os.fsdecode(error.filename2 or error.filename))
    if os.path.exists(path) and not os.access(path, os.R_OK):
        return LemmataError(f"{path} cannot be read: {error.strerror}. Change its owner or its permissions.")
    folder = os.path.dirname(path)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    culprit = path if os.access(folder, os.W_OK | os.X_OK) else f"The folder {folder}"
    return LemmataError(f"{culprit} cannot be written: {error.strerror}. Change its owner or its permissions.")


@contextmanager
def naming_access_errors() -> Iterator[None]:
    """Raises what `access_error` returns in place of the system's refusal."""
    try:
        yield
    except OSError as error:
        if named := access_error(error):
            raise named from None
        raise
