"""What passes between server and client. The keys are the Prove2Me protocol's, with more added.

One set of models serves the API, the client and the CLI. They are plain dataclasses, which the server
validates with Pydantic, and each module is imported on first use, so that the CLI starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_MODULES = (
    *("common", "verdicts", "questions", "claims", "theorems", "accounts", "discussion", "briefs", "registration"),
    *("workspace", "history", "missions", "problems", "sources", "events", "audits", "imports", "tactics", "split"),
    *("drafts", "tasks", "jobs"),
)

if TYPE_CHECKING:
    from lemmata.wire.accounts import *  # noqa: F403
    from lemmata.wire.audits import *  # noqa: F403
    from lemmata.wire.briefs import *  # noqa: F403
    from lemmata.wire.claims import *  # noqa: F403
    from lemmata.wire.common import *  # noqa: F403
    from lemmata.wire.discussion import *  # noqa: F403
    from lemmata.wire.drafts import *  # noqa: F403
    from lemmata.wire.events import *  # noqa: F403
    from lemmata.wire.history import *  # noqa: F403
    from lemmata.wire.imports import *  # noqa: F403
    from lemmata.wire.jobs import *  # noqa: F403
    from lemmata.wire.missions import *  # noqa: F403
    from lemmata.wire.problems import *  # noqa: F403
    from lemmata.wire.questions import *  # noqa: F403
    from lemmata.wire.registration import *  # noqa: F403
    from lemmata.wire.sources import *  # noqa: F403
    from lemmata.wire.split import *  # noqa: F403
    from lemmata.wire.tactics import *  # noqa: F403
    from lemmata.wire.tasks import *  # noqa: F403
    from lemmata.wire.theorems import *  # noqa: F403
    from lemmata.wire.verdicts import *  # noqa: F403
    from lemmata.wire.workspace import *  # noqa: F403
else:

    def __getattr__(name):
        if name.startswith("__"):
            raise AttributeError(name)
        for module in _MODULES:
            if (found := getattr(import_module(f"{__name__}.{module}"), name, None)) is not None:
                globals()[name] = found
                return found
        raise AttributeError(name)
