"""One sender's mail, as the line of a chat, for as long as this replica holds their mailbox.

A message stays in the mailbox until its reply is about to go. If the replica dies before that,
another answers it; if just after, a reply is lost rather than sent twice.
"""

import asyncio
import logging
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from adapters.chat.messenger import Incoming, Messenger
from gateway.background import Background
from gateway.conversation.chat import Message, MessageId
from gateway.conversation.conversation import Conversation
from gateway.conversation.conversations import Conversations
from gateway.messaging.links import handle_for, person_behind, scene_for
from gateway.messaging.mailboxes import LEASE_SECONDS, Thread
from gateway.messaging.text_chat import TextChat
from gateway.messaging.voice_notes import VoiceNotes
from gateway.outreach.permission import may_reach
from gateway.outreach.texts import FOR_THE_CHAT, Texts, is_shut
from gateway.records.records import Records
from memory.basics import new_id, now
from memory.call import Call
from memory.callers import Handle
from memory.errors import CarrierFailed
from memory.person import Person
from personas.languages import usual_language

log = logging.getLogger(__name__)

_RENEW_SECONDS = LEASE_SECONDS / 4


@dataclass(frozen=True)
class _Letter:
    incoming: Incoming
    who: Handle
    language: str
    turn: Message


class Correspondence:
    def __init__(
        self,
        sender: str,
        messengers: dict[str, Messenger],
        records: Records,
        conversations: Conversations,
        texts: Texts,
        voice_notes: VoiceNotes,
    ) -> None:
        self._sender, self._messengers, self._records = sender, messengers, records
        self._conversations, self._texts, self._voice_notes = conversations, texts, voice_notes
        self._ready: deque[_Letter] = deque()  # bounded, like the next two, by the mailbox
        self._collected: set[str] = set()
        self._unanswered: set[str] = set()
        self._latest: _Letter | None = None  # replies go the way that this came
        self._conversation: Conversation | None = None
        self._spoke_at: datetime | None = None
        self._arrived, self._changed = asyncio.Event(), asyncio.Event()
        self._tasks, self._ending = Background(), False
        self._collecting = asyncio.Lock()

    @property
    def thread(self) -> Thread | None:
        """None unless a chat is under way here."""
        if not (conversation := self._conversation):
            return None
        return Thread(spoke_at=self._spoke_at, watching=conversation.may_be_in_danger)

    def wake(self) -> None:
        self._arrived.set()

    async def run(self) -> None:
        try:
            await self._collect()
            self._tasks.repeat(self._keep_collecting, 0.01)
            while self._collected and not self._ending:
                self._changed.clear()
                await (self._chat(self._ready[0]) if self._ready else self._changed.wait())
        finally:
            await self._tasks.stop()
            await self._records.mailboxes.release(self._sender)

    async def receive(self) -> Message | None:
        """A chat ends when the sender turns out to be somebody else, unless they are in danger."""
        if not (letter := await self._next_letter()):
            return None
        assert self._latest and self.thread
        if letter.who != self._latest.who and not self.thread.watching:
            return None
        self._latest = replace(self._ready.popleft(), who=self._latest.who)
        self._unanswered.add(letter.incoming.key)
        return letter.turn

    async def send_piece(self, text: str) -> None:
        """A text goes whole."""

    async def send_reply(self, text: str, in_reply_to: MessageId) -> bool:
        assert self._latest and self._conversation
        to, pack = self._latest.incoming, self._conversation.scene.pack
        self._spoke_at = now()
        await self._strike(self._unanswered & {in_reply_to})
        invites = pack.programme.say("share_number") in text
        button = pack.programme.say("share_button") if invites else None
        return bool(text) and await send(self._messengers, self._records, to, text, button)

    async def _chat(self, first: _Letter) -> None:
        self._latest, messenger = first, self._messengers.get(first.incoming.messenger)
        call = Call(
            id=new_id("call"),
            channel="chat",
            direction="inbound",
            who=first.who,
            status="in-progress",
            created_at=now(),
            by_text=bool(first.incoming.number),
        )
        invites = first.who.anonymous and bool(messenger and messenger.takes_cards)
        idle_seconds = self._records.settings.chat_idle_seconds
        async with self._conversations.open(call, self._end) as conversation:
            if first.incoming.language:
                language = usual_language(conversation.scene.person, first.language)
                conversation.scene = replace(conversation.scene, language=language)
            self._conversation = conversation
            try:
                await TextChat(conversation, self, idle_seconds, invites=invites).run()
            except Exception:  # a message that fails each time must not block those behind it
                log.exception("Chat %s failed", call.id)
        self._conversation = None
        if self._unanswered and not self._ending:
            await self._strike(set(self._unanswered))

    async def _end(self) -> None:
        self._ending = True
        self._changed.set()

    async def _next_letter(self) -> _Letter | None:
        while not (self._ready or self._ending):
            self._changed.clear()
            await self._changed.wait()
        return None if self._ending else self._ready[0]

    async def _strike(self, keys: set[str]) -> None:
        async with self._collecting:  # or a reading from before could bring them back
            self._unanswered -= keys
            self._collected -= keys
            await self._records.mailboxes.strike(self._sender, keys, self.thread)

    async def _keep_collecting(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_RENEW_SECONDS):
                await self._arrived.wait()
        self._arrived.clear()
        await self._collect()

    async def _collect(self) -> None:
        async with self._collecting:
            waiting = await self._records.mailboxes.hold(self._sender, self.thread)
            new = {each.key: each for each in waiting if each.key not in self._collected}
        person = await person_behind(waiting[0], self._records) if new else None
        for key, incoming in new.items():
            self._collected.add(key)
            turn = Message(None if incoming.greets else incoming.text, key)
            language = scene_for(incoming, person, self._records).language
            letter = _Letter(incoming, handle_for(incoming, person), language, turn)
            if incoming.voice or (person and is_shut(person)):  # other words must not wait for it
                self._tasks.start(self._sort(letter, person))
            else:
                self._pass_on(letter)

    async def _sort(self, letter: _Letter, person: Person | None) -> None:
        """For a message that may not be a turn in a chat."""
        message, turn = letter.incoming, letter.turn
        if message.voice:
            messenger = self._messengers.get(message.messenger)
            turn = await self._voice_notes.transcribe(messenger, message, letter.language)
        try:
            words = turn.text or ""
            reply = await self._texts.sort_mail(message.number, person, words, lost=turn.lost)
        except Exception:  # a chat will screen it, and nothing else would
            log.exception("A message could not be sorted")
            reply = FOR_THE_CHAT
        if reply is FOR_THE_CHAT:
            return self._pass_on(replace(letter, turn=turn))
        try:
            await self._records.mailboxes.strike(self._sender, {message.key}, self.thread)
            if reply:
                await send(self._messengers, self._records, message, reply)
        finally:  # it counts as collected until now, or `run` might end before the reply has gone
            async with self._collecting:
                self._collected.discard(message.key)
            self._changed.set()
        return None

    def _pass_on(self, letter: _Letter) -> None:
        self._ready.append(letter)
        self._changed.set()


async def send(
    messengers: dict[str, Messenger],
    records: Records,
    to: Incoming,
    text: str,
    card_button: str | None = None,
) -> bool:
    """Whether it went."""
    if to.number and not may_reach(to.number, records.settings.dial_countries):
        log.warning("A reply was not sent, since the number is outside DIAL_COUNTRIES")
        return False
    try:
        if to.messenger not in messengers:
            raise CarrierFailed("That is not set up on this replica.")
        await messengers[to.messenger].reply(to, text, card_button)
    except CarrierFailed as error:
        log.error("A reply by %s was not sent. %s", to.messenger, error.for_log)
        return False
    return True
