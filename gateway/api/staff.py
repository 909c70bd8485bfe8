"""Staff accounts, and the audit trail."""

from typing import Annotated

from aiohttp import web
from pydantic import BaseModel, Field

from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.requests import gateway_of, records_of
from gateway.records.shapes import Limit
from gateway.staff.accounts import Account, NewAccount
from memory.errors import Conflict

routes = web.RouteTableDef()


class _AuditQuery(BaseModel):
    caller: str | None = None
    limit: Limit = 100
    before: Annotated[str, Field(pattern="^[1-9][0-9]{0,14}-[0-9]{1,15}$")] | None = None


@routes.get("/v1/staff")
@Operation("List accounts", answers.StaffList)
async def list_accounts(request: web.Request) -> object:
    await (accounts := records_of(request).accounts).refresh()
    return {"staff": accounts.listed()}


@routes.post("/v1/staff")
@Operation("Add an account", answers.AddedAccount, {"name": "Ana Silva", "role": "responder"})
async def add_account(request: web.Request, body: NewAccount) -> object:
    account, key = await records_of(request).accounts.add(body)
    link = _link(request, account) if account.role != "integration" else None
    return dict(account) | {"key": key, "link": link}


@routes.post("/v1/staff/{name}/link")
@Operation("Make a link that signs an account in once", answers.Link)
async def make_link(request: web.Request) -> object:
    account = await records_of(request).accounts.get(request.match_info["name"])
    if account.role == "integration":
        raise Conflict("That account is for a program, and cannot sign in.")
    return {"link": _link(request, account)}


@routes.delete("/v1/staff/{name}")
@Operation("Revoke an account", Account)
async def revoke_account(request: web.Request) -> object:
    return await records_of(request).accounts.revoke(request.match_info["name"])


@routes.get("/v1/audit")
@Operation("Read the audit trail, newest first")
async def read_audit(request: web.Request, query: _AuditQuery) -> object:
    records = records_of(request)
    person = await records.people.get(records.who(query.caller)) if query.caller else None
    about = person.caller.id if person else None
    return await records.audit.page(about, query.limit, query.before)


def _link(request: web.Request, account: Account) -> str:
    gateway = gateway_of(request)
    return gateway.sessions.link(gateway.public_url, account)
