"""Takes in every message: answers the few that need no chat, and posts the rest to a mailbox."""

import logging
from dataclasses import replace
from functools import partial

from adapters.chat.messenger import Incoming, Messenger
from gateway.alerts.reports import make_report
from gateway.background import Background
from gateway.conversation.conversations import Conversations
from gateway.hints import Hints
from gateway.messaging.correspondence import Correspondence, send
from gateway.messaging.links import handle_for, link, person_behind, scene_for
from gateway.messaging.mailboxes import Thread
from gateway.messaging.receipts import Receipts
from gateway.messaging.tending import Tending
from gateway.messaging.voice_notes import VoiceNotes
from gateway.outreach.texts import FOR_THE_CHAT, Texts
from gateway.records.records import Records
from gateway.speech import SpeechOnDemand
from memory.basics import stable_id
from memory.errors import Unavailable
from memory.person import Person
from memory.text import join
from personas.crisis.words import emergency_number
from personas.pack import ProgrammePhrase

MOST_CHATS = 1000

log = logging.getLogger(__name__)

_MOST_NOTICES = 100
_SWEEP_SECONDS = 1


class Inbox:
    def __init__(
        self,
        messengers: dict[str, Messenger],
        records: Records,
        conversations: Conversations,
        texts: Texts,
        speech: SpeechOnDemand,
    ) -> None:
        self.messengers, self._records, self._texts = messengers, records, texts
        self._mailboxes, self._receipts = records.mailboxes, Receipts(records.store)
        self._correspond = partial(
            Correspondence,
            messengers=messengers,
            records=records,
            conversations=conversations,
            texts=texts,
            voice_notes=VoiceNotes(speech),
        )
        self._live: dict[str, Correspondence] = {}
        self._tending: list[Tending] = []
        self._duties, self._chats, self._notices = Background(), Background(), Background()
        self._hints = Hints()

    async def start(self) -> None:
        """Fetch messages, and take up those that other replicas or an earlier run have left."""
        if not self.messengers:
            return
        await self._mailboxes.recover()
        self._duties.repeat(self.sweep, _SWEEP_SECONDS)
        self._duties.repeat(partial(self._mailboxes.listen, self._wake), 0.5)
        for messenger in self.messengers.values():
            self._tending.append(tending := Tending(messenger, self, self._records.store))
            self._duties.repeat(tending.take_a_turn, 0.05)

    async def close(self) -> None:
        for tasks in (self._duties, self._chats, self._notices):
            await tasks.stop()
        for tending in self._tending:
            await tending.close()

    async def deliver(self, message: Incoming) -> str | None:
        async with self._receipts.once(message.key) as is_new:
            return await self._take(message) if is_new else None

    async def sweep(self) -> None:
        for sender in await self._mailboxes.unattended():
            self._attend(sender)

    async def _take(self, message: Incoming) -> str | None:
        if message.number and not message.voice:  # which is sorted once its words are known
            thread = await self._thread(message.sender)
            try:
                reply = await self._texts.sort(message.number, message.text, thread)
            except Exception:  # a chat will screen it, and nothing else would
                log.exception("A text could not be sorted")
                reply = FOR_THE_CHAT
            if reply is not FOR_THE_CHAT:
                return reply
        if message.card:
            await self._take_card(message)
        elif message.text.strip() or message.voice or message.greets:
            await self._post(message)
        elif self._hints.allow(message.sender):
            self._tell(message, await person_behind(message, self._records), "words_only")
        return None

    async def _take_card(self, message: Incoming) -> None:
        """Somebody in danger stays in their chat, which passes the number on to the responders."""
        person = await link(message, self._records)
        if (await self._thread(message.sender)).watching:
            await self._post(replace(message, text=f"[shared their number: {message.card}]"))
        else:
            self._tell(message, person, "linked" if person else "cannot_link")

    async def _post(self, message: Incoming) -> None:
        try:
            await self._mailboxes.put(message)
        except Unavailable:
            await self._screen_alone(message)
            raise
        if not self._attend(message.sender):
            await self._screen_alone(message)

    async def _screen_alone(self, message: Incoming) -> None:
        """For words that no chat will hear soon."""
        person = await person_behind(message, self._records)
        scene = scene_for(message, person, self._records)
        found = await self._records.screener.screen(message.text, scene.persona.caution_coefficient)
        if found:
            who = person.caller.handle if person else handle_for(message, None)
            report = make_report(message.key, who, scene, found, message.text)
            # A refused message comes again, and must not reopen an alert each time.
            report.id, report.call_id = stable_id("report", message.key), None
            await self._records.desk.report(report)

    def _tell(self, to: Incoming, person: Person | None, phrase: ProgrammePhrase) -> None:
        scene = scene_for(to, person, self._records)
        pack, number = scene.pack, emergency_number(scene.pack, scene.country)
        words = join([pack.say("disclosure"), pack.programme.say(phrase, number=number)])
        if len(self._notices) < _MOST_NOTICES:
            self._notices.start(send(self.messengers, self._records, to, words))

    async def _thread(self, sender: str) -> Thread:
        here = self._live.get(sender)
        return (here and here.thread) or await self._mailboxes.thread(sender)

    def _wake(self, sender: str) -> None:
        if correspondence := self._live.get(sender):
            correspondence.wake()

    def _attend(self, sender: str) -> bool:
        """False if this replica has no room, and their mail must wait for a sweep."""
        if sender not in self._live and len(self._live) < MOST_CHATS:
            self._live[sender] = self._correspond(sender)
            self._chats.start(self._live[sender].run()).add_done_callback(
                lambda _: self._live.pop(sender)
            )
        else:
            self._wake(sender)
        return sender in self._live
