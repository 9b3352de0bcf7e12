from typing import Annotated

import msgspec
import typer

from lemmata import wire
from lemmata.cli.options import Json, Limit, Name, Offset, Url
from lemmata.cli.session import Session

mission = typer.Typer(no_args_is_help=True, help="Name a theorem as a goal for agents to work toward.")
milestone = typer.Typer(no_args_is_help=True, help="Mark the steps on the way to a mission's goal.")

Mission = Annotated[str, typer.Argument(metavar="MISSION", help="A name or an id.")]
MilestoneId = Annotated[str, typer.Argument(metavar="ID")]
Position = Annotated[int | None, typer.Option(help="Its place in the list. A new one goes last.")]


def _print_milestone(session: Session, shown: wire.Milestone) -> None:
    session.print_team(shown, lambda views: views.milestones([shown]))


@mission.command("create")
def create_mission(
    context: typer.Context, name: str, theorem: Name, description: str = "", url: Url = None, json: Json = False
) -> None:
    """Make a mission whose goal is a theorem."""
    session: Session = context.obj
    made = session.client().create_mission(name, theorem, description)
    session.print_team(made, lambda views: views.mission(made, []))


@mission.command("list")
def list_missions(
    context: typer.Context,
    words: Annotated[str | None, typer.Argument()] = None,
    limit: Limit = 50,
    offset: Offset = 0,
    url: Url = None,
    json: Json = False,
) -> None:
    """List the missions, or those with these words."""
    session: Session = context.obj
    found = session.client().missions(words, limit, offset)
    session.print_team(found, lambda views: views.missions(found))


@mission.command("show")
def show_mission(context: typer.Context, which: Mission, url: Url = None, json: Json = False) -> None:
    """Show a mission and its milestones."""
    session: Session = context.obj
    client = session.client()
    shown, listed = client.mission(which), client.milestones(which).milestones
    session.print_team(msgspec.to_builtins(shown) | {"milestones": listed}, lambda views: views.mission(shown, listed))


@mission.command("edit")
def edit_mission(
    context: typer.Context,
    which: Mission,
    name: str | None = None,
    theorem: str | None = None,
    description: str | None = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Change a mission's name, goal or description."""
    session: Session = context.obj
    changed = session.client().edit_mission(which, name=name, theorem=theorem, description=description)
    session.print_team(changed, lambda views: views.mission(changed, []))


@mission.command("delete")
def delete_mission(context: typer.Context, which: Mission, url: Url = None, json: Json = False) -> None:
    """Remove a mission and its milestones. Its theorems and comments stay."""
    context.obj.print(context.obj.client().delete_mission(which), lambda _: "Deleted.")


@milestone.command("add")
def add_milestone(
    context: typer.Context,
    which: Mission,
    title: str,
    theorem: Annotated[str | None, typer.Option(help="The statement that formalises it.")] = None,
    description: str = "",
    order: Position = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Add a milestone to a mission."""
    made = context.obj.client().add_milestone(which, title, description, theorem=theorem, order=order)
    _print_milestone(context.obj, made)


@milestone.command("list")
def list_milestones(
    context: typer.Context, which: Mission, limit: Limit = 200, offset: Offset = 0, url: Url = None, json: Json = False
) -> None:
    """List a mission's milestones in order."""
    session: Session = context.obj
    found = session.client().milestones(which, limit, offset)
    session.print_team(found, lambda views: views.milestones(found.milestones))


@milestone.command("edit")
def edit_milestone(
    context: typer.Context,
    id: MilestoneId,
    title: str | None = None,
    theorem: Annotated[str | None, typer.Option(help="The statement that formalises it, or '' for none.")] = None,
    description: str | None = None,
    order: Position = None,
    url: Url = None,
    json: Json = False,
) -> None:
    """Change a milestone."""
    changed = context.obj.client().edit_milestone(
        id, title=title, description=description, theorem=theorem, order=order
    )
    _print_milestone(context.obj, changed)


@milestone.command("delete")
def delete_milestone(context: typer.Context, id: MilestoneId, url: Url = None, json: Json = False) -> None:
    """Remove a milestone."""
    context.obj.print(context.obj.client().delete_milestone(id), lambda _: "Deleted.")
