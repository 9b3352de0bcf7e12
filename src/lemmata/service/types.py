"""The types that the use cases hand to the server, which imports nothing below this package."""

from lemmata.lean.elaboration import Trace
from lemmata.store.tables import Module, PublishJob, Submission, User

__all__ = ["Module", "PublishJob", "Submission", "Trace", "User"]
