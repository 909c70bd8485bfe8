"""Whose a message is. A link is the sender's chat identity, listed on a person's record."""

from contextlib import suppress

from adapters.chat.messenger import Incoming
from gateway.messaging.mailboxes import STORE_SECONDS
from gateway.outreach.texts import is_shut
from gateway.records.records import Records
from memory.callers import Enrolment, Handle
from memory.errors import KinlineError, SharedNumber, StoreDown
from memory.person import Person
from memory.phones import country_of, read_phone
from memory.store import within
from personas.bot import Scene
from personas.languages import language_to_answer, packs

_LINK_SECONDS = 5


async def person_behind(message: Incoming, records: Records) -> Person | None:
    sender = Handle.at(message.sender)
    try:
        async with within(STORE_SECONDS):
            return await records.people.find(sender)
    except SharedNumber:
        return None
    except StoreDown:
        return records.standby.find(sender)


def handle_for(message: Incoming, person: Person | None) -> Handle:
    """With no number they are anonymous, so that linking never finds two memories of one person."""
    if message.number:
        return Handle(phone=message.number)
    return person.caller.handle if person else Handle()


def scene_for(message: Incoming, person: Person | None, records: Records) -> Scene:
    """For what is said outside a chat."""
    settings, apps = records.settings, message.language or ""
    language = records.cast.language_for(person, apps if apps in packs() else None)
    return Scene(
        "chat",
        language_to_answer(message.text, language),
        country_of(handle_for(message, person).phone) or settings.region,
        person=person,
        persona=records.cast.persona_for(person),
    )


async def link(message: Incoming, records: Records) -> Person | None:
    """Tie the sender to the number on their card. Returns whose that is, if it was done.

    A card proves only who holds the phone, so it opens no shared line and no record with a PIN.
    """
    people, identity = records.people, message.sender
    with suppress(KinlineError):
        async with within(_LINK_SECONDS):
            number = Handle(phone=read_phone(message.card or "", None).e164)
            person = await people.find(number) or await people.enrol(number, Enrolment())
            if identity in person.caller.addresses:
                return person
            if is_shut(person):
                return None
            for former in await people.at(identity):
                await people.readdress(
                    former.caller.handle, lambda it: [a for a in it.addresses if a != identity]
                )
            return await people.readdress(
                person.caller.handle, lambda it: [*it.addresses, identity]
            )
    return None
