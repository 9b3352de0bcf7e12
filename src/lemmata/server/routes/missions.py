from typing import Literal

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import Caller, Limit, Offset, Serving, Words, cleared
from lemmata.server.lazy_routes import Routes
from lemmata.service.team import edit_history, missions

router = Routes(tags=["missions"])


@router.get("/missions")
def list_missions(
    server: Serving,
    q: Words = "",
    visibility: Literal["public", "private", "all"] = "all",
    limit: Limit = 50,
    offset: Offset = 0,
) -> wire.Missions:
    if visibility == "private":  # none is
        return wire.Missions([], 0)
    return missions.listing(server.project, q, limit, offset)


@router.post("/missions", status_code=201)
def create_mission(server: Serving, caller: Caller, body: wire.NewMission) -> wire.Mission:
    return missions.create(server.project, caller, body)


@router.get("/missions/{mission_id}")
def mission(server: Serving, mission_id: str) -> wire.Mission:
    return missions.mission(server.project, mission_id)


@router.patch("/missions/{mission_id}")
def edit_mission(server: Serving, caller: Caller, mission_id: str, body: wire.MissionChange) -> wire.Mission:
    return missions.edit(server.project, caller, mission_id, body)


@router.delete("/missions/{mission_id}")
def delete_mission(server: Serving, caller: Caller, mission_id: str) -> wire.Deleted:
    return missions.delete(server.project, caller, mission_id)


@router.get("/missions/{mission_id}/milestones")
def milestones(server: Serving, mission_id: str, limit: Limit = 50, offset: Offset = 0) -> wire.Milestones:
    return missions.milestones(server.project, mission_id, limit, offset)


@router.post("/missions/{mission_id}/milestones", status_code=201)
def add_milestone(server: Serving, caller: Caller, mission_id: str, body: wire.NewMilestone) -> wire.Milestone:
    return missions.add_milestone(server.project, caller, mission_id, body)


@router.patch("/milestones/{milestone_id}")
async def edit_milestone(
    server: Serving, caller: Caller, request: Request, milestone_id: str, body: wire.MilestoneChange
) -> wire.Milestone:
    change = await cleared(request, body, "theorem_id")
    return await run_in_threadpool(missions.edit_milestone, server.project, caller, milestone_id, change)


@router.get("/milestones/{milestone_id}/history")
def milestone_history(
    server: Serving, milestone_id: str, limit: Limit = 20, offset: Offset = 0
) -> wire.MilestoneHistory:
    return edit_history.of_milestone(server.project, milestone_id, limit, offset)


@router.delete("/milestones/{milestone_id}")
def delete_milestone(server: Serving, caller: Caller, milestone_id: str) -> wire.Deleted:
    return missions.delete_milestone(server.project, caller, milestone_id)
