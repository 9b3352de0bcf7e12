"""The types that the use cases hand to the server, which imports nothing below this package."""

from lemmata.store.tables import Module, Submission, User

__all__ = ["Module", "Submission", "User"]
