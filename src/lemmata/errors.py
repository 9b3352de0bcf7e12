"""The errors that reach a user. Each message says what is wrong and what to do about it."""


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
    """The same request will be taken once some of the caller's work is done."""

    http_status = 429


class Unauthorized(BadInput):
    http_status = 401


class Forbidden(BadInput):
    http_status = 403


class NotFound(BadInput):
    http_status = 404


class TooLarge(BadInput):
    http_status = 413
