"""Publishing as the protocol does it: Lean text with its description, and no file."""

from dataclasses import dataclass, field

from lemmata.wire.common import NAME, PROSE, REQUIRED, JobStatus, Strict

MAX_PROBLEMS = 1000


@dataclass(frozen=True, kw_only=True)
class Described(Strict):
    natural_language_statement: str | None = field(default=None, metadata=PROSE)
    source: str | None = field(default=None, metadata=PROSE)
    tags: list[str] | None = None
    env: str | None = None
    private: bool = False


@dataclass(frozen=True, kw_only=True)
class Problem(Described):
    theorem_name: str = ""
    formal_statement: str = ""
    preamble: str | None = None
    theorem_title: str | None = field(default=None, metadata=NAME)


@dataclass(frozen=True, kw_only=True)
class Problems(Problem):
    """One problem, or `problems`."""

    problems: list[Problem] | None = field(default=None, metadata={"max_length": MAX_PROBLEMS})


@dataclass(frozen=True, kw_only=True)
class NewDefinition(Described):
    definition_name: str = field(metadata=NAME | REQUIRED)
    definition: str = field(metadata=REQUIRED)
    definition_title: str | None = field(default=None, metadata=NAME)


@dataclass(frozen=True)
class QueuedProblem:
    job_id: str
    name: str


@dataclass(frozen=True)
class QueuedProblems:
    jobs: list[QueuedProblem]
    errors: list[str]
    message: str


@dataclass(frozen=True)
class QueuedDefinition:
    job_id: str
    definition_name: str
    status: JobStatus
    message: str
