"""Tasks: work that commands check. No model here has a theorem's status or a proof's verdict to give."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lemmata.wire.claims import LeafClaim
from lemmata.wire.common import NAME, PROSE, REQUIRED, Strict, TaskState
from lemmata.wire.discussion import Comment

TASK_PREFIX = "task:"
"""The prefix that makes a name mean a task, where a theorem's name would do too."""
CONTRACT_FILE = "contract.toml"
_WORD = {"pattern": r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", "max_length": 80}
_OBJECT_ID = {"pattern": r"^([0-9a-f]{40}|[0-9a-f]{64})$"}

TaskSubmissionState = Literal[
    "submitted", "failed", "conditional", "ready-for-verification", "verified", "pinned", "stale"
]
TaskNeed = Literal["work", "result", "dependencies", "verification", "sign-off", "nothing"]
TaskResult = Literal["PENDING", "PASSED", "FAILED", "ERROR"]
CheckLevel = Literal["build", "unit", "integration", "review"]
GitType = Literal["commit", "tree", "blob"]


@dataclass(frozen=True, kw_only=True)
class TaskCheck(Strict):
    name: str = field(metadata=_WORD)
    level: CheckLevel
    command: str = field(default="", metadata=PROSE)
    question: str = field(default="", metadata=PROSE)
    """What a `review` asks of a person."""
    network: bool = False
    seconds: int | None = field(default=None, metadata={"ge": 1, "le": 86_400})


@dataclass(frozen=True, kw_only=True)
class Contract(Strict):
    """The keys of its TOML file. docs/tasks.md explains each."""

    name: str = field(metadata=_WORD)
    version: int = field(metadata={"ge": 1, "lt": 2**31})
    title: str = field(default="", metadata=NAME)
    produces: str = field(metadata=PROSE | REQUIRED)
    artifact: str = field(default=".", metadata={"max_length": 1000} | REQUIRED)
    depends: list[str] = field(default_factory=list)
    theorems: list[str] = field(default_factory=list)
    checks: list[TaskCheck] = field(metadata={"max_length": 100} | REQUIRED)


@dataclass(frozen=True)
class ContractFile(Strict):
    path: str
    base64: str
    executable: bool = False


@dataclass(frozen=True)
class ContractUpload(Strict):
    path: str = field(metadata={"max_length": 4096})
    """The file's name, for messages."""
    content: str
    files: list[ContractFile] = field(default_factory=list)
    """What the checks get as `$CONTRACT`. Those in `mock/` are the task's mock."""


@dataclass(frozen=True)
class ContractUploads(Strict):
    contracts: list[ContractUpload]


@dataclass(frozen=True)
class AddedContract:
    task_id: str
    task_name: str
    version: int
    existing: bool


@dataclass(frozen=True)
class AddedContracts:
    contracts: list[AddedContract]
    stale: list[str]
    """The tasks that these made stale."""


@dataclass(frozen=True)
class GitObject(Strict):
    id: str = field(metadata=_OBJECT_ID)
    type: GitType
    base64: str


@dataclass(frozen=True)
class GitObjects(Strict):
    objects: list[GitObject]


@dataclass(frozen=True)
class GitIds(Strict):
    ids: list[str] = field(metadata={"max_length": 10_000})


@dataclass(frozen=True)
class NewTaskSubmission(Strict):
    revision: str = field(metadata=_OBJECT_ID)
    """A commit whose objects have been sent."""
    mocks: dict[str, str | None] = field(default_factory=dict)
    """Dependencies to stand in for: each with a folder of the revision, or with None for its contract's mock."""
    pins: dict[str, int | None] = field(default_factory=dict)
    """Contracts to stay with: each with a version, or with None for the latest."""
    explanation: str = field(default="", metadata=PROSE)


@dataclass(frozen=True, kw_only=True)
class UsedTask:
    task_name: str
    version: int
    artifact: str
    """The id of a git tree."""
    mock: bool
    verified: bool
    """When it was used."""
    submission_id: str | None = None
    revision: str | None = None


@dataclass(frozen=True)
class UsedTheorem:
    theorem_id: str
    theorem_name: str
    version: int
    status: str


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    name: str
    level: CheckLevel
    command: str
    network: bool
    outcome: Literal["passed", "failed", "deferred", "not-run"]
    """`deferred`: an integration check, where a dependency is a mock."""
    exit_code: int | None = None
    seconds: float = 0
    output: str = ""


@dataclass(frozen=True)
class NewSignOff(Strict):
    approve: bool = True
    check: str | None = None
    """Needed if the contract has several reviews."""
    comment: str = field(default="", metadata=PROSE)


@dataclass(frozen=True)
class SignOff:
    check: str
    approve: bool
    comment: str
    username: str
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class TaskSubmission:
    id: str
    task_id: str
    task_name: str
    version: int
    revision: str
    artifact: str
    username: str
    explanation: str
    result: TaskResult
    """What its commands gave, which never changes. `state` is what that is worth now."""
    reason: str
    error_message: str
    state: TaskSubmissionState
    needs: TaskNeed
    why: str
    pins: dict[str, int]
    dependencies: list[UsedTask]
    theorems: list[UsedTheorem]
    checks: list[CheckResult]
    reviews: list[str]
    """The checks that a person can sign off on it now."""
    sign_offs: list[SignOff]
    created_at: datetime
    finished_at: datetime | None
    duplicate: bool = False


@dataclass(frozen=True)
class TaskSubmissions:
    submissions: list[TaskSubmission]
    total: int


@dataclass(frozen=True, kw_only=True)
class TaskSummary:
    task_id: str
    task_name: str
    title: str
    version: int
    state: TaskState
    needs: TaskNeed
    why: str
    pinned: list[str]
    """Until it is verified: as `NAME@VERSION`, the old contracts that its pinned submissions stay with."""
    claim: LeafClaim | None
    evidence: Literal["tests"] = "tests"
    failure: str = ""
    """If it is open and its latest submission has failed, why."""


@dataclass(frozen=True, kw_only=True)
class Task(TaskSummary):
    contract: Contract
    versions: list[int]
    has_mock: bool
    submission_id: str | None
    """The one that gives it its state."""
    dependencies: list[TaskSummary]
    theorems: list[UsedTheorem]
    parents: list[TaskSummary]
    """The first of them."""
    total_parents: int
    submissions: list[TaskSubmission]
    """The latest, with the ends of their output."""
    total_submissions: int


@dataclass(frozen=True)
class TaskBrief:
    task: Task
    notes: list[Comment]


@dataclass(frozen=True)
class Tasks:
    tasks: list[TaskSummary]
    total: int


@dataclass(frozen=True)
class TaskInputs:
    trees: dict[str, str]
    """For each folder that a check would see, a git tree."""
    dependencies: list[UsedTask]
