"""A person's own memories. Their chat token says who they are, and no route here takes a name."""

from collections.abc import Iterator
from typing import Annotated

from aiohttp import web
from pydantic import Field

from gateway.alerts.reports import make_report
from gateway.api import answers
from gateway.api.operations import Operation
from gateway.api.rates import RATES
from gateway.api.requests import gateway_of, records_of, respond
from gateway.validation import from_fields
from memory import shelf
from memory.basics import FORGOTTEN, Input, Text, new_id
from memory.callers import Handle
from memory.errors import BadInput, Conflict, NotFound, SharedNumber
from memory.memories import ALERT, CALLER, NewMemory, Source
from memory.person import Person
from memory.phones import country_of
from memory.redaction import Redaction
from personas import listening, noticing
from personas.bot import Scene
from personas.crisis.words import emergency_number
from personas.languages import pack_of

routes = web.RouteTableDef()

_THEMSELVES = "the caller"  # in the audit trail
_HEARD_SECONDS = 30 * 86_400  # how long after a token is made a plea sent with it is still heard


class Words(Input):
    content: Annotated[Text, Field(max_length=2000)]


class Typed(Input):
    content: str  # of any length, since it is screened before it is judged


def _token(request: web.Request, seconds: int | None = None) -> Handle:
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    return Handle.model_validate(gateway_of(request).keys.verify("chat", token, seconds))


def _even_if_stale(request: web.Request) -> Handle:
    return _token(request, _HEARD_SECONDS)


@routes.get("/v1/me")
@Operation("Show a person what is remembered of them", credential="chat_token")
async def get_me(request: web.Request) -> web.Response:
    records, who = records_of(request), await _who(request)
    with records.audit.watching(_THEMSELVES, "GET /v1/me", changes=False):
        person = await records.people.find(who)
        held = (await shelf.read(await records.people.open(who))).listed() if person else []
    shown = [each for each in held if each.source.by != ALERT and each.content != FORGOTTEN]
    shown.sort(key=lambda each: each.created_at, reverse=True)
    return respond(
        {
            "name": person and person.name,
            "language": person and person.caller.language,
            "memories": [
                m.model_dump(include={"id", "content", "created_at", "pinned"}) for m in shown
            ],
            "details": list(_details(person)) if person else [],
            "key_facts": [{"label": f.label, "content": f.content} for f in person.key_facts]
            if person
            else [],
            "medications": person.caller.medications if person else [],
        }
    )


@routes.post("/v1/me/memories")
@Operation(
    "Remember something that a person has typed",
    example={"content": "I like jasmine tea"},
    credential="chat_token",
    check=_even_if_stale,
)
async def remember(request: web.Request, body: Typed) -> web.Response:
    """They may type a plea here as well as anywhere, so it is screened before all else."""
    records, settings = records_of(request), gateway_of(request).settings
    who, text = _even_if_stale(request), body.content
    person = records.standby.find(who)
    country = country_of(person.caller.phone if person else who.phone) or settings.region
    scene = Scene("chat", records.cast.language_for(person), country, person=person)
    if found := await records.screen(text):
        theirs = person.caller.reached_at(who) if person else who
        report = make_report(new_id("report"), theirs, scene, found, text)
        await records.desk.report(report.model_copy(update={"call_id": None}))
        with records.audit.watching(_THEMSELVES, "POST /v1/alerts", changes=True) as entry:
            entry.about = [theirs.id] if theirs.id else []
        number = emergency_number(scene.pack, country)
        return respond({"alerted": found.level, "emergency_number": number})
    who, text = await _who(request), from_fields(Words, {"content": text}).content
    if listening.is_secret(text):
        raise BadInput("content: codes, addresses and secrets are not kept", code="secret")
    if noticing.is_for_staff(text, pack_of(text, scene.pack)):
        raise BadInput("content: only staff can note medicines and allergies", code="for_staff")
    with records.audit.watching(_THEMSELVES, "POST /v1/me/memories", changes=True):
        new = NewMemory(content=text, importance=7, source=Source(by=CALLER))
        return respond({"id": (await records.remembered.save(who, new)).id})


@routes.delete("/v1/me/memories/{id}")
@Operation("Forget one of a person's own memories", answers.Forgotten, credential="chat_token")
async def forget(request: web.Request) -> web.Response:
    records, who = records_of(request), await _who(request)
    with records.audit.watching(_THEMSELVES, "DELETE /v1/me/memories/{id}", changes=True):
        memory = await records.remembered.get(who, request.match_info["id"])
        if memory.pinned or memory.source.by == ALERT:
            raise Conflict("Only staff can remove that one.", code="pinned")
        return respond(await records.remembered.forget(who, memory.id))


@routes.delete("/v1/me/details")
@Operation(
    "Forget one of a person's own details",
    example={"content": "tea"},
    credential="chat_token",
    check=_token,
)
async def forget_detail(request: web.Request, body: Words) -> web.Response:
    records, who, value = records_of(request), await _who(request), body.content
    with records.audit.watching(_THEMSELVES, "DELETE /v1/me/details", changes=True):
        person = await records.people.get(who)
        if value not in (each["content"] for each in _details(person)):
            raise NotFound("That is not among your details.")
        await records.forgetter.forget(person.caller.handle, Redaction(topic=value))
    return respond({"forgotten": True})


async def _who(request: web.Request) -> Handle:
    who = _token(request)
    request.app[RATES].messages.take(str(who.subject))
    try:
        await records_of(request).people.find(who)
    except SharedNumber:  # whose message would list the others
        raise Conflict("Several people share this number.", code="shared_number") from None
    return who


def _details(person: Person) -> Iterator[dict[str, str]]:
    """What has been learnt of who they are, a value at a time."""

    def walk(label: str, value: object) -> Iterator[dict[str, str]]:
        if isinstance(value, dict):
            yield from (each for key, part in value.items() for each in walk(key, part))
        elif isinstance(value, list):
            yield from (each for part in value for each in walk(label, part))
        elif value not in (None, "", FORGOTTEN, person.caller.display_name):
            yield {"label": label.replace("_", " "), "content": str(value)}

    return walk("", person.content("identity") | {"talks_about": None})  # which are only topics
