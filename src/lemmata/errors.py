"""The errors that reach a user. Each message says what is wrong and what to do about it."""


class LemmataError(Exception):
    """A fault of ours, or of the machine."""

    http_status = 503
    exit_code = 3


class BadInput(LemmataError):
    """The request, a file or a setting is wrong."""

    http_status = 400
    exit_code = 2


class NotFound(BadInput):
    http_status = 404


class TooLarge(BadInput):
    http_status = 413
