"""Signing a browser in and out. These routes check for themselves who is asking."""

from typing import Self

from aiohttp import web
from pydantic import model_validator

from gateway.api import answers
from gateway.api.access import CSRF_HEADER, account_with, check_origin, cookie_name, session_of
from gateway.api.operations import Operation
from gateway.api.requests import gateway_of, respond
from gateway.keys import TOKEN_SECONDS
from gateway.staff.sessions import Session
from memory.basics import Input
from memory.errors import Forbidden, Refused

routes = web.RouteTableDef()


class SignIn(Input):
    link: str | None = None
    key: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.link is None) == (self.key is None):
            raise ValueError("give either link or key")
        return self


@routes.post("/v1/session")
@Operation("Sign a browser in", answers.SignedIn, check=check_origin)
async def sign_in(request: web.Request, body: SignIn) -> web.Response:
    gateway = gateway_of(request)
    if body.link is not None:
        account = await gateway.sessions.by_link(body.link)
    else:
        try:
            account = await account_with(request, str(body.key).strip())
        except Refused:
            raise Refused("key: that is not the key of any account") from None
    if account.role == "integration":
        raise Forbidden("key: that one is for a program, and cannot sign in")
    gateway.records.audit.note(account.name, "POST /v1/session", changes=True)
    return _describe(request, gateway.sessions.begin(account))


@routes.get("/v1/session")
@Operation("Renew a browser's session", answers.SignedIn, credential="session")
async def get_session(request: web.Request) -> web.Response:
    """So that a screen on a wall stays signed in."""
    return _describe(request, session_of(request, None))


@routes.delete("/v1/session")
@Operation("Sign a browser out", credential="session")
async def sign_out(request: web.Request) -> web.Response:
    session = session_of(request, request.headers.get(CSRF_HEADER, ""))
    await gateway_of(request).sessions.end(session)
    response = respond({"signed_out": True})
    response.del_cookie(cookie_name(request))
    return response


def _describe(request: web.Request, session: Session) -> web.Response:
    gateway, account = gateway_of(request), session.account
    response = respond({"name": account.name, "role": account.role, "csrf_token": session.id})
    public = gateway.public_url
    secure = request.headers.get("Origin", "").startswith("https:") or request.secure
    response.set_cookie(
        cookie_name(request),
        gateway.sessions.cookie(session),
        max_age=TOKEN_SECONDS["session"],
        httponly=True,
        samesite="Strict",
        secure=secure or (public.startswith("https:") and not _is_local(request)),
    )
    return response


def _is_local(request: web.Request) -> bool:
    return request.url.host in ("127.0.0.1", "localhost", "::1")
