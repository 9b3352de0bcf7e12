"""What the suite `survey` times in a workspace with a history. It fails on whatever is missing here.

A word in braces is filled in by `survey._facts`. Each line runs several times, and those that use something up get
a new one each time.
"""

_PROOF = {"theorem_id": "{open}", "file": "{proof}"}
_HOLE = {"theorem_id": "{open}", "file": "{hole}"}
_NOTE = {"body_md": "See [this](p2m:theorem/{wide}), {n}."}
_STATEMENT = "theorem new{n} : {n} = {n} := by sorry"

# A line, or a line and its body. A body with a `file` is a form.
ROUTES = [
    *("GET /health", "GET /me", "GET /environments", "GET /activity", "GET /status", "GET /doctor", "GET /files"),
    *("GET /theorems", "GET /theorems?view=compact&sort=name", "GET /theorems?status=Open&offset=100"),
    *("GET /theorems?q={word}", "GET /theorems?tags={word}", "GET /theorems?theorem_name={wide}"),
    *("GET /theorems/{hard}", "GET /definitions", "GET /definitions/{definition}"),
    *("GET /search?q={word}", "GET /search?q={word}&status=Disproved", "GET /search?q={word}&offset=100"),
    *("GET /search?q=mebou", "GET /lookup?name={hard}"),
    *("GET /theorems/{hard}/submissions", "GET /theorems/{hard}/submissions?status=CE,WA"),
    *("GET /theorems/{root}/open-leaves", "GET /theorems/{deep}/open-leaves", "GET /theorems/{wide}/decompositions"),
    *("GET /theorems/{root}/graph", "GET /theorems/{deep}/graph?depth=100", "GET /theorems/{hard}/starter"),
    *(f"GET /theorems/{{{role}}}/brief" for role in ("hard", "wide", "popular", "end")),
    *("GET /submissions", "GET /submissions/{submission}", "GET /verify?submission_id={submission}"),
    *("GET /submissions/{submission}/solution", "GET /submissions/{submission}/mentions"),
    *("GET /submissions/{judged}/tactics", "GET /publish-jobs", "GET /publish-jobs?status=FAILED"),
    *("GET /publish-jobs/{job}", "GET /claims", "GET /keys", "GET /events?after=0&seconds=0"),
    *("GET /missions", "GET /missions/{mission}", "GET /missions/{mission}/milestones"),
    *("GET /comments", "GET /comments?q={word}", "GET /comments?tag=attempt", "GET /missions/{mission}/comments"),
    *("GET /theorems/{hard}/comments", "GET /theorems/{hard}/mentions", "GET /theorems/{hard}/printed"),
    *("GET /sources", "GET /sources?theorem_id={wide}", "GET /sources/contents?name=Theorems.Thm_{wide}"),
    *("GET /proofs", "GET /proofs?theorem_id={wide}", "GET /export/graph?theorem_id={wide}"),
    *("GET /metrics", "GET /queue", "GET /open-leaves"),
    ("POST /cancel", {"agent": "owner"}),
    "GET /export/site?theorem_id={wide}",
    *("POST /next", "POST /theorems/{wide}/claim", "DELETE /theorems/{wide}/claim", "POST /login-links"),
    *("POST /files/restore", "DELETE /theorems/{unused}", "DELETE /keys/{key}", "DELETE /missions/{spare_mission}"),
    *("DELETE /milestones/{spare_milestone}", "DELETE /comments/{spare_comment}"),
    "DELETE /missions/{mission}/comments/{spare_comment}",
    ("POST /agent/refresh", {"api_key": "{api_key}"}),
    ("POST /keys", {"name": "key{n}"}),
    ("POST /setup", {}),
    ("POST /recheck", {}),
    ("POST /check", _PROOF),
    ("POST /verify?wait=60", _PROOF),
    ("POST /split", _HOLE),
    ("POST /try", {"theorem_id": "{open}", "content": "{hole}", "tactics": ["omega", "skip"]}),
    ("POST /run", {"content": "{proof}"}),
    ("POST /check-drafts", {"theorem_id": "{open}", "content": "{proof}", "drafts": []}),
    ("POST /submit-problem", {"theorem_name": "new{n}", "formal_statement": _STATEMENT}),
    ("POST /submit-definition", {"definition_name": "New{n}", "definition": "def new{n} := {n}"}),
    ("POST /files", {"files": [{"path": "Thm_new{n}.lean", "content": _STATEMENT}]}),
    ("POST /import/headers", {"files": [{"path": "New.lean", "content": "import Lean"}]}),
    ("POST /theorems/{unused}/restate", {"content": "theorem {unused} : {n} = {n} := by sorry"}),
    ("POST /theorems/{wide}/audits", {"decision": "confirm"}),
    ("PATCH /theorems/{wide}", {"source": "Page {n}"}),
    ("PATCH /theorems/{leaf}", {"deprecated": True}),
    ("PATCH /definitions/{definition}", {"source": "Page {n}"}),
    ("PATCH /submissions/{submission}", {"explanation": "Try {n}"}),
    ("PATCH /submissions/{sketch}", {"deprecated": True}),
    ("POST /missions", {"name": "goal{n}", "theorem_id": "{leaf}"}),
    ("PATCH /missions/{mission}", {"description": "Plan {n}"}),
    ("POST /missions/{mission}/milestones", {"title": "Step {n}"}),
    ("PATCH /milestones/{milestone}", {"title": "Step {n}"}),
    ("POST /missions/{mission}/comments", _NOTE),
    ("POST /theorems/{hard}/comments", _NOTE),
    ("PATCH /comments/{comment}", _NOTE),
    ("PATCH /missions/{mission}/comments/{comment}", _NOTE),
    *("GET /tasks", "GET /task-leaves", "GET /task-submissions/{reviewed}", "POST /tasks/{task}/verify?wait=60"),
    *(f"GET /tasks/{{task}}{part}" for part in ("", "/open-leaves", "/inputs", "/submissions", "/comments")),
    *("POST /tasks/{top_task}/claim", "DELETE /tasks/{top_task}/claim"),
    ("POST /tasks/{task}/comments", _NOTE),
    ("POST /tasks/{task}/submissions?wait=60", {"revision": "{sent}"}),
    ("POST /task-submissions/{reviewed}/sign-offs", {}),
    *((f"POST /git-objects/{what}", {"ids": ["{sent}"]}) for what in ("missing", "read")),
]

PAGES = [
    *("GET /tasks", "GET /tasks/{task}"),
    *("GET /", "GET /graph", "GET /graph/theorems?id={popular_id}&id={wide_id}"),
    *("GET /frontier", "GET /frontier?root={root}", "GET /search", "GET /search?q={word}"),
    *(f"GET /theorems/{{{role}}}" for role in ("hard", "wide", "popular")),
    *("GET /submissions/{submission}", "GET /login?token={login}"),
    *("GET /map", "GET /document", "GET /team", "GET /notes", "GET /propose", "GET /graph/ways?id={popular_id}"),
    "GET /files/{reviewed}",
]

# These print for a person.
SHOWN = ["show {root}", "show {wide}", "show {deep} --depth 100", "brief {hard}", "leaves {root}", "status"]

COMMANDS = [
    *("init", "status", "doctor", "sync", "snapshot", "recheck", "login", "events"),
    *("queue", "cancel --agent owner", "leaves", "search --status Open"),
    *("show {hard}", "leaves {root}", "next", "brief {hard}", "search {word}", "lookup {hard}"),
    *("claim {wide}", "unclaim {wide}", "claims", "confirm {wide}", "flag {wide} wrong"),
    *("note {hard} hello", "notes {hard}", "edit-note {comment} hello", "delete-note {spare_comment}"),
    *("key create key{n}", "key list", "key revoke {key}"),
    *("mission create goal{n} {leaf}", "mission list", "mission show {mission}", "mission delete {spare_mission}"),
    *("mission edit {mission} --description plan", "milestone add {mission} step", "milestone list {mission}"),
    *("milestone edit {milestone} --title step", "milestone delete {spare_milestone}"),
    *("check {open} {proof_file}", "submit {open} {proof_file}", "run {proof_file}"),
    "try {open} {proof_file} omega skip --at 2",
    *("withdraw {unused}", "deprecate {leaf}", "describe {wide} --title wide"),
    *(f"export --format {format} --output {{elsewhere}}" for format in ("json", "dot")),
    *("task add Tasks", "task list", "task show {task}", "task fetch {task} {elsewhere}", "task verify {task}"),
    *("task submit {task} {revision} -C code", "task evidence {reviewed}", "task sign-off {reviewed}"),
]

TOOLS = [
    ("lookup", {"name": "{hard}"}),
    *(("tasks", {}), ("verify_task", {"task": "{task}"}), ("task_evidence", {"submission": "{reviewed}"})),
    ("fetch_task", {"task": "{task}", "path": "fetched{n}"}),
    ("submit_task", {"task": "{task}", "revision": "{revision}", "path": "code"}),
    *(("missions", {}), ("next", {}), ("search", {"words": "{word}"}), ("leaves", {"theorem": "{root}"})),
    *((tool, {"theorem": "{hard}"}) for tool in ("brief", "notes", "show", "claim", "unclaim")),
    *((tool, {"theorem": "{open}", "content": "{proof}"}) for tool in ("check", "submit")),
    ("try", {"theorem": "{open}", "content": "{hole}", "tactics": ["omega", "skip"]}),
    ("run", {"content": "{proof}"}),
    ("split", {"theorem": "{open}", "content": "{hole}"}),
    ("add", {"content": _STATEMENT}),
    ("note", {"theorem": "{hard}", "text": "hello"}),
    ("create_mission", {"name": "goal{n}", "theorem": "{leaf}"}),
]

EXCUSED = {
    "route POST /stop": "timed as the command `stop`",
    "route POST /snapshot": "timed as the command `snapshot`",
    "route POST /import": "timed as the command `import`",
    **dict.fromkeys(("route POST /patch", "command patch"), "its time is Lean's, and the suite `imports` runs it"),
    "route POST /export/lean": "its time is Lean's, for building the files",
    "route GET /jobs/{}": "timed as part of the commands `import` and `restate`, when they are long",
    "route POST /audits": "timed as the end of the command `audit`",
    "route POST /tasks": "timed as the command `task add`",
    "route POST /git-objects": "timed as part of the command `task submit`",
    "page POST /tasks/{}": "a form for `POST /task-submissions/:id/sign-offs`",
    "page GET /live": "a stream with no end",
    "page POST /theorems/{}": "a form for `POST /theorems/:id/audits`",
    "page POST /theorems/{}/description": "a form for `PATCH /theorems/:id`",
    "page GET /library": "it shows what `GET /lookup` gives",
    "page POST /notes": "a form for `POST /theorems/:id/comments`",
    "page POST /propose": "a form for `POST /submit-problem`, or for its check and a note",
    "page POST /logout": "it only clears a cookie",
    "command worker": "it needs PostgreSQL, and is timed by the suite `queue`",
    **{f"command {name}": "timed by the suite `upkeep`" for name in ("backup", "restore", "database move")},
    **{f"command database {name}": "timed by the suite `upkeep`" for name in ("take-over", "rebuild")},
    "command database new": "it makes empty tables, whatever the graph",
    "command work": "it makes the calls that are timed here, and the rest of its time is its program's",
    "command demo": "its input is fixed",
}
