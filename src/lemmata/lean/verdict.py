"""Every way that a file can be rejected: a stable reason, its verdict, and what to do about it."""

from dataclasses import dataclass, field, replace

from lemmata import server_paths
from lemmata.sandbox.watchdog import MAX_PROCESSES, MAX_SCRATCH_BYTES, Limits
from lemmata.wire import Goal, Message, Verdict, listing
from lemmata.wire.truncation import shorten

MAX_DEATHS = 3
"""How often the process that checks a file may die before the file is blamed."""

_MAY_BE_AN_ANSWER = {"several_statements", "no_statement", "statement_defines", "sorry_in_type", "sorry_in_definition"}
"""The reasons for which an answer left as `sorry` is refused, depending on where it stands."""
_UNKNOWN_ANSWER = (
    "If a `sorry` stands for an answer that is still to be found, no file can hold it. State with `∃` that there is "
    "one, as in `theorem product : ∃ answer : Nat, 6 * 7 = answer := sorry`. The proof then gives it."
)
_REASONS: dict[Verdict, dict[str, str]] = {
    "ERROR": {
        "timeout": "The check took more than {limits.seconds:.0f} s. Speed the proof up, or split it into statements.",
        "out_of_memory": "The check needed more memory than `memory_mb` allows. Split the proof into statements.",
        "too_much_output": "The file printed more than {limits.output_mb} MB. Remove its traces and `#eval`s.",
        "too_many_processes": f"The file started more than {MAX_PROCESSES} processes, or too many threads.",
        "scratch_full": f"The file wrote more than {MAX_SCRATCH_BYTES >> 20} MB, or too many files.",
        "stack_overflow": "Lean ran out of stack. Look for runaway recursion or a very deep term.",
        "lean_crashed": "Lean stopped before it had finished the file.",
        "killed_worker": f"The worker died {MAX_DEATHS} times while it checked this file. If the machine ran out of "
        "memory, split the proof into statements.",
        "import_broken": "The registered module {subject} no longer compiles as it did when it was registered. "
        "See `lemmata recheck`.",
        "set_aside": "A checkout has taken away a statement or definition that this needs. It is judged when that "
        "is back: switch back, or run `lemmata sync --restore`.",
        "cancelled": "It was cancelled before it had a result. It may be sent again.",
        "environment": "The check could not start.",
        "internal": "Lemmata failed. This is not the file's fault: send it again, and see .lemmata/server.log.",
    },
    "CE": {"compile_error": "Lean reports an error."},
    "SORRY": {"sorry": "{subject} holds a `sorry`. Prove that step, or register it as a statement and import it."},
    "FAILED": {
        "unknown_import": "`{subject}` is neither a registered module nor in the library.",
        "prelude": "A file may not start with `prelude`. Remove that line.",
        "imports_target": "The file imports its own target, `{subject}`. Remove that import.",
        "uses_target": "The proof uses `{subject}`, the statement that it is meant to prove.",
        "library_uses_workspace": "The library module `{subject}` imports a statement, definition or solution. "
        "Only registered files may do that: move it to Definitions/.",
        "library_clash": "The file's imports cannot be loaded together with its target's. Import what the "
        "target imports.",
        "kernel_refused": "Lean's kernel refuses a declaration of this file.",
        "unlinked": "It needs `{subject}`, which no proof before it provides.",
        "replaced_statement": "{subject}",
        "too_large_to_split": "Filling its holes would rewrite too much of this file. Give each `sorry` a line.",
        "bad_export": "The declarations of this file are malformed.",
        "unsafe": "The proof rests on `{subject}`, which is unsafe or partial.",
        "axiom": "This rests on the axiom `{subject}`. Only propext, Classical.choice and Quot.sound are "
        "permitted. To assume a fact for now, register it as a statement and import it.",
        "native_code": "This rests on the axiom `{subject}`, which trusts compiled code and which any file "
        "can forge. Replace `native_decide` or `bv_decide` with `decide +kernel`, or with a proof.",
        "library_sorry": "This rests on `{subject}`, which the library leaves as `sorry`.",
        "no_statement": "A statement file needs one `theorem` whose proof is `sorry`, and this has none. "
        "A file of definitions is named Def_<name>.lean.",
        "several_statements": "A statement file holds one theorem with a `sorry`. Give each of these its own file:",
        "sorry_in_type": "The type of `{subject}` holds a `sorry`. Only its proof may.",
        "statement_defines": "A statement file may not declare `{subject}`, since no proof could refer to it. "
        "If you know its value, move it to a file in Definitions/ and import that.",
        "private_statement": "`{subject}` is private to its file, so nothing could use it. Remove `private`, "
        "or in a `module` file write `public theorem`.",
        "sorry_in_definition": "`{subject}` holds a `sorry`, which a definition file may not. If that stands "
        "for a proof, register the fact as a statement and import it.",
        "name_taken": "`{subject}` is registered already, and registered files do not change. Choose another name.",
        "slug_taken": "This name needs the same file as `{subject}`, which is registered: in a file's name dots "
        "become `_`. Choose another name.",
        "case_clash": "{subject}",
        "unusable_name": "No file can be named after `{subject}`. Choose a shorter, plainer name.",
        "unstable_name": "The theorem is `{subject}` in one file and has another name in the next. Name it yourself.",
        "misnamed": "A file's name must follow from what it declares. Rename this one to {subject}.",
        "path_taken": "{subject} exists and holds something else. Move it away, or run `lemmata sync` to register it.",
        "edited": "{subject} is registered, and has been edited. Only its registered text counts. Run "
        "`lemmata sync --restore` to get that back, and give a changed statement a new name.",
        "differs_from_lock": "{subject} is not the file that lemmata.lock records. Take it from git.",
        "meaning_changed": "{subject} has the text that lemmata.lock records, and elaborates differently. "
        "Its toolchain, library or options have changed. See `lemmata recheck`.",
        "declares_axiom": "The file declares the axiom `{subject}`, and nothing that used it could be accepted. "
        "Register it as a statement.",
    },
    "WA": {
        "no_solution": "The file declares no `solution`. Name the final theorem `solution`, outside any namespace.",
        "wrong_type": "`solution` does not have the type that is needed.",
    },
}
_RETRYABLE = {"cancelled", "environment", "import_broken", "internal", "set_aside"}
_MESSAGES_SHOWN = 5
_QUOTED_LENGTH = 20_000


@dataclass
class Rejection(Exception):
    status: Verdict
    reason: str
    text: str
    retryable: bool
    subject: str
    messages: list[Message] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    file: str = ""
    """When proofs are linked, the one at fault."""

    def __str__(self) -> str:
        return self.text


def reject(reason: str, subject: str = "", detail: str = "", limits: Limits | None = None) -> Rejection:
    status = next(status for status, reasons in _REASONS.items() if reason in reasons)
    text = _REASONS[status][reason].format(subject=subject, limits=limits)
    if status == "ERROR" or reason == "library_clash":  # the detail is the machine's, and anyone may read a verdict
        detail = server_paths.hidden(detail)
    if reason in _MAY_BE_AN_ANSWER:
        detail = f"{detail}\n{_UNKNOWN_ANSWER}".strip()
    return Rejection(status, reason, f"{text}\n{detail}".strip(), reason in _RETRYABLE, subject)


def quoted_message(message: Message) -> Message:
    """Returns the message at a length for another text to quote."""
    return replace(message, text=shorten(message.text, _QUOTED_LENGTH), goal=shorten(message.goal, _QUOTED_LENGTH))


def compile_error(messages: list[Message]) -> Rejection:
    errors = [message for message in messages if message.severity == "error"]
    detail = listing(map(quoted_message, errors[:_MESSAGES_SHOWN]))
    if len(errors) > _MESSAGES_SHOWN:
        detail += f"\n\nand {len(errors) - _MESSAGES_SHOWN} more errors"
    rejection = reject("compile_error", detail=detail)
    rejection.messages = messages
    return rejection
