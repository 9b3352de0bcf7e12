"""Missions, each given by name or id, and their milestones."""

from __future__ import annotations

from lemmata import wire
from lemmata.client.calls import Calls, route, theorem_path
from lemmata.client.transport.base import Body


class MissionCalls(Calls):
    def missions(self, words: str | None = None, limit: int = 50, offset: int = 0) -> wire.Missions:
        return self.transport.call("GET", "/missions", wire.Missions, q=words, limit=limit, offset=offset)

    def mission(self, mission: str) -> wire.Mission:
        return self.transport.call("GET", route("missions", mission), wire.Mission)

    def missions_of(self, theorem: str) -> wire.MissionNames:
        """Lists the missions that a statement or a definition file belongs to."""
        return self.transport.call("GET", theorem_path(theorem, "/missions"), wire.MissionNames)

    def create_mission(self, name: str, theorem: str, description: str = "") -> wire.Mission:
        body = Body.json(wire.NewMission(name, theorem, description))
        return self.transport.call("POST", "/missions", wire.Mission, body)

    def edit_mission(
        self, mission: str, *, name: str | None = None, theorem: str | None = None, description: str | None = None
    ) -> wire.Mission:
        body = Body.given(name=name, theorem_id=theorem, description=description)
        return self.transport.call("PATCH", route("missions", mission), wire.Mission, body)

    def delete_mission(self, mission: str) -> wire.Deleted:
        return self.transport.call("DELETE", route("missions", mission), wire.Deleted)

    def milestones(self, mission: str, limit: int = 200, offset: int = 0) -> wire.Milestones:
        path = route("missions", mission, "milestones")
        return self.transport.call("GET", path, wire.Milestones, limit=limit, offset=offset)

    def add_milestone(
        self, mission: str, title: str, description: str = "", *, theorem: str | None = None, order: int | None = None
    ) -> wire.Milestone:
        body = Body.json(wire.NewMilestone(title, description, order, theorem))
        return self.transport.call("POST", route("missions", mission, "milestones"), wire.Milestone, body)

    def edit_milestone(
        self,
        id: str,
        *,
        title: str | None = None,
        description: str | None = None,
        theorem: str | None = None,
        order: int | None = None,
    ) -> wire.Milestone:
        """Changes a milestone. An empty `theorem` unlinks it from its theorem."""
        body = Body.given(title=title, milestone_description=description, theorem_id=theorem, sort_order=order)
        return self.transport.call("PATCH", route("milestones", id), wire.Milestone, body)

    def milestone_history(self, id: str, limit: int = 20, offset: int = 0) -> wire.MilestoneHistory:
        path = route("milestones", id, "history")
        return self.transport.call("GET", path, wire.MilestoneHistory, limit=limit, offset=offset)

    def delete_milestone(self, id: str) -> wire.Deleted:
        return self.transport.call("DELETE", route("milestones", id), wire.Deleted)
