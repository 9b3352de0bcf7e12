"""Claims, briefs, discussions and missions as a person sees them."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from rich.console import RenderableType, group
from rich.table import Table
from rich.text import Text

from lemmata import wire
from lemmata.cli.text import badge, counted, indented, plain
from lemmata.cli.views import cautions, names

if TYPE_CHECKING:
    from lemmata.client.workspace.pull import Pulled


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def holder(claim: wire.LeafClaim) -> str:
    return f"{claim.username} ({claim.agent})" if claim.agent else claim.username


def table(headers: list[str], rows: Iterable[Iterable[str | Text]], empty: str) -> RenderableType:
    made = Table(box=None, header_style="dim", pad_edge=False)
    for header in headers:
        made.add_column(header, overflow="fold")
    for row in rows:
        made.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    return made if made.rows else plain(empty)


def rest(shown: int, total: int) -> Iterator[Text]:
    if shown < total:
        yield plain(f"{shown:,} of {total:,}. --offset shows others.", "dim")


def heading(text: str) -> Text:
    return plain(f"\n{text}", "bold underline")


def _subject(shown: wire.LeafClaim | wire.Comment | wire.Event | wire.Next) -> str:
    return f"task {shown.task_name}" if shown.task_name else shown.theorem_name or ""


def claim(held: wire.LeafClaim) -> Text:
    return plain(f"{_subject(held)} is claimed by {holder(held)} until {when(held.expires_at)}.")


@group()
def claims(found: wire.LeafClaims) -> Iterator[RenderableType]:
    rows = ([_subject(held), holder(held), when(held.expires_at)] for held in found.claims)
    yield table(["on", "claimed by", "until"], rows, "No claims.")
    yield from rest(len(found.claims), found.total)


@group()
def picked(found: wire.Next) -> Iterator[Text]:
    if name := _subject(found):
        yield plain(name, "bold")
    if found.type:
        yield indented(found.type, "cyan")
    yield plain(found.why)
    if found.claim:
        yield plain(f"It is yours until {when(found.claim.expires_at)}. `lemmata brief` tells you the rest.", "dim")


@group()
def comment(shown: wire.Comment) -> Iterator[Text]:
    where = f"on {_subject(shown)}" if _subject(shown) else f"in {shown.mission_name}"
    reply = f"  replying to {shown.parent_comment_id}" if shown.parent_comment_id else ""
    yield Text.assemble(
        plain(shown.author.username, "bold"),
        plain(f" {where}", ""),
        plain(f" (old version {shown.old_version})" if shown.old_version else "", "yellow"),
        plain("".join(f"  #{tag}" for tag in shown.tags), "magenta"),
        plain(f"  {when(shown.created_at)}  {shown.id}{reply}", "dim"),
    )
    yield indented("(deleted)" if shown.deleted else shown.body_md.strip())
    yield from names("refers to", [f"{r.name} ({r.status})" for r in shown.references])
    yield from names("leads nowhere:", shown.unresolved, "yellow")


@group()
def comments(listed: wire.Comments) -> Iterator[RenderableType]:
    yield from map(comment, listed.comments) if listed.comments else [plain("No notes.")]
    yield from rest(len(listed.comments), listed.pagination.total)


def _history(shown: wire.Brief) -> Iterator[RenderableType]:
    if shown.sketches:
        yield heading("Sketches")
    for sketch in shown.sketches:
        state = "live" if sketch.live else "stale" if sketch.stale else "circular" if sketch.circular else "not live"
        yield Text.assemble(
            badge(sketch.status), plain(f"  {sketch.proof_type}, {state}  {sketch.submission_id}", "dim")
        )
        yield indented(", ".join(f"{child.theorem_name} ({child.status})" for child in sketch.children))
    if shown.attempts:
        yield heading("Past attempts")
    for attempt in shown.attempts:
        yield Text.assemble(badge(attempt.status), plain(f"  {attempt.username}  {attempt.id}", "dim"))
        yield from (indented(text) for text in (attempt.explanation, attempt.error_message) if text)
    if shown.notes:
        yield heading("Notes")
    yield from map(comment, shown.notes)


def _parent_sketches(shown: wire.Brief) -> Iterator[Text]:
    for sketch in shown.parent_sketches:
        yield heading(f"The sketch of {sketch.theorem_name}, which uses it")
        yield indented(f"-- {sketch.path}  {sketch.submission_id}", "dim")
        yield indented(sketch.content.strip())
        if sketch.lemmas:
            yield heading("Proved lemmas beside it")
        for lemma in sketch.lemmas:
            yield Text.assemble(plain(f"  {lemma.theorem_name}", "bold"), plain(f"  import {lemma.module}", "dim"))
            yield indented(lemma.type, "cyan", by=4)


def _definition_files(shown: wire.Brief) -> Iterator[Text]:
    for file in shown.definitions:
        text = file.content
        for declaration in shown.declarations:
            if declaration.path == file.path and declaration.content:
                text = text.replace(declaration.content, f"-- {declaration.name}: see above", 1)
        yield heading(file.path)
        yield indented(text.strip())


@group()
def brief(shown: wire.Brief) -> Iterator[RenderableType]:
    theorem, importance = shown.theorem, shown.importance
    yield Text.assemble(
        plain(theorem.theorem_name, "bold"),
        "  ",
        badge(theorem.status),
        plain(f"  {theorem.state}  {theorem.path}", "dim"),
    )
    yield indented(theorem.type, "cyan")
    words = (theorem.theorem_title, theorem.natural_language_statement, theorem.source)
    yield from (indented(text) for text in words if text)
    yield from cautions(theorem)
    if shown.declarations:
        yield heading("Definitions in the statement")
    for declaration in shown.declarations:
        yield indented(f"-- {declaration.name}, in {declaration.path}", "dim")
        yield indented(declaration.content)
    if shown.way_back:
        yield heading("What the proof may use")
        yield indented(shown.way_back.rule)
        yield from names("before it:", shown.way_back.may_use)
        yield from names("too late:", shown.way_back.may_not_use)
    yield from _parent_sketches(shown)
    yield heading("Why it matters")
    yield indented(importance.why)
    yield from names("used by", importance.parents)
    yield from names("missions", importance.missions)
    yield from names("milestones", importance.milestones)
    if shown.claim:
        yield Text.assemble("  ", claim(shown.claim))
    yield from _definition_files(shown)
    yield from _history(shown)
    if shown.starter:
        yield heading(f"Starter file, for {shown.starter_path}")
        yield plain(shown.starter.strip())
    yield from names("left out:", shown.omitted)


@group()
def missions(listed: wire.Missions) -> Iterator[RenderableType]:
    rows: Iterable[list[str | Text]] = (
        [row.name, row.main_theorem.theorem_name, badge(row.main_theorem.status), f"{row.open_leaves:,}"]
        for row in listed.missions
    )
    yield table(["mission", "goal", "status", "open leaves"], rows, "No missions. `lemmata mission create` makes one.")
    yield from rest(len(listed.missions), listed.total)


def milestones(listed: list[wire.Milestone]) -> RenderableType:
    rows: list[list[str | Text]] = []
    for row in listed:
        name, status = (row.theorem.theorem_name, row.theorem.status) if row.theorem else ("", "")
        rows.append([str(row.sort_order), row.title, name, badge(status), row.id])
    return table(["", "milestone", "theorem", "status", "id"], rows, "No milestones.")


@group()
def mission(shown: wire.Mission, listed: list[wire.Milestone]) -> Iterator[RenderableType]:
    goal, leaves = shown.main_theorem, counted(shown.open_leaves, "open leaf", "open leaves")
    yield Text.assemble(plain(shown.name, "bold"), plain(f"  {shown.id}", "dim"))
    yield Text.assemble(plain(f"  {goal.theorem_name}  "), badge(goal.status), plain(f"  {leaves}", "dim"))
    if shown.description:
        yield indented(shown.description)
    if listed:
        yield milestones(listed)


def keys(listed: wire.Keys) -> RenderableType:
    rows = (
        [key.name, key.role, when(key.created_at), when(key.revoked_at) if key.revoked_at else "", key.id]
        for key in listed.keys
    )
    return table(["name", "role", "created", "revoked", "id"], rows, "No keys. `lemmata key create NAME` makes one.")


@group()
def created_key(key: wire.CreatedKey) -> Iterator[Text]:
    yield plain(f"The {key.role} key of {key.name}, for LEMMATA_API_KEY. It is not shown again.")
    yield plain(key.api_key, "bold")


def event(shown: wire.Event) -> Text:
    at, more = f"{shown.at.astimezone():%H:%M:%S}", "  ".join(filter(None, [shown.username, shown.subject_id]))
    return Text("  ").join(
        part
        for part in (
            plain(at, "dim"),
            plain(f"{shown.type:<10}"),
            plain(_subject(shown), "bold"),
            badge(shown.status),
            plain(more, "dim"),
        )
        if part
    )


@group()
def pulled(result: "Pulled") -> Iterator[Text]:
    yield plain(f"{counted(len(result.written), 'file')} written, {result.unchanged:,} unchanged", "bold")
    yield from names("wrote", result.written)
    yield from names("yours are kept as", result.backups)
    for path in result.conflicts:
        yield plain(f"{path} is not the registered file, and was left alone. --force replaces it.", "red")
    for clash in result.clashes:
        yield plain(f"Left out: {clash}", "red")
    for warning in result.warnings:
        yield Text.assemble(badge("warning"), " ", plain(warning))
