"""The types that the use cases hand to the server, which imports nothing below this package."""

from lemmata.lean.elaboration import Trace
from lemmata.store.tables import PublishJob, Submission, User

__all__ = ["PublishJob", "Submission", "Trace", "User"]
