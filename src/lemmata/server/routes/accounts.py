from fastapi.concurrency import run_in_threadpool

from lemmata import wire
from lemmata.server.context import ADMIN, Caller, Serving
from lemmata.server.lazy_routes import Routes
from lemmata.service.jobs import control

router = Routes(tags=["accounts"])


@router.post("/agent/refresh")
async def refresh(server: Serving, body: wire.Refresh) -> wire.Token:
    """Exchanges an API key for a token that lasts an hour."""
    return server.accounts.token_for(body.api_key)


@router.get("/me")
async def me(caller: Caller) -> wire.Me:
    return wire.Me(caller.uid, caller.uid, caller.username, "admin" if caller.is_admin else "agent")


@router.post("/keys", status_code=201, dependencies=ADMIN)
def create_key(server: Serving, body: wire.NewKey) -> wire.CreatedKey:
    return server.accounts.create_key(body)


@router.get("/keys", dependencies=ADMIN)
def keys(server: Serving) -> wire.Keys:
    return server.accounts.keys()


@router.delete("/keys/{key:path}", dependencies=ADMIN)
async def revoke_key(server: Serving, key: str) -> wire.Keys:
    """Revokes one key by its id, or all those of a name. With a name's last key, its work is cancelled."""
    revoked = await run_in_threadpool(server.accounts.revoke, key)
    names = {each.name for each in revoked.keys}
    jobs = await run_in_threadpool(control.cancel_for_revoked, server.project, server.dispatcher, names)
    await server.dispatcher.await_cancelled(jobs)
    return revoked
