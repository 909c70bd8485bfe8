"""A phone call: joins what is heard and spoken on the line to a conversation.

One task reads the line, and one takes events from the inbox in order. Barge-in and screening do
not go through the inbox, since neither can wait behind a slow recogniser.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from time import monotonic
from typing import Any

from adapters.telephony.line import Audio, Key
from gateway.background import Background
from gateway.conversation.conversation import Conversation
from gateway.conversation.medium import Medium
from gateway.conversation.patience import Patience
from gateway.conversation.speaker import Speaker
from gateway.conversation.turn_taking import Event, Fragment, SpeechStarted, TurnEnded
from gateway.settings import Settings
from personas.bot import HangUp, Transfer
from personas.dialogue import Heard
from personas.languages import usual_language
from personas.listening import is_filler

log = logging.getLogger(__name__)

_ORDER_SECONDS = 1
_DANGER_WAITS_SECONDS = 10  # for the end of the turn
_WORDLESS_SECONDS = 15  # of sound with no pause long enough to end the turn
_GOODBYES, _GRACE_SECONDS = 2, 20  # for a call that has gone on too long
_MOST_WAITING = 32  # events; past this the line is not read until some are dealt with


@dataclass(frozen=True)
class _Recognition:
    heard: asyncio.Task[Heard | None]


@dataclass(frozen=True)
class _Finished:
    speaker: Speaker


class _Silence:
    pass


class _News:
    pass


class _NotPutThrough:
    pass


class _TimeUp:
    pass


class _LineClosed:
    pass


_Event = (
    SpeechStarted
    | _Recognition
    | TurnEnded
    | Heard
    | _Finished
    | _Silence
    | _News
    | _NotPutThrough
    | _TimeUp
    | _LineClosed
)


class VoiceCall:
    def __init__(
        self,
        conversation: Conversation,
        medium: Medium,
        hang_up: Callable[[], Coroutine[Any, Any, None]],
        transfer: Callable[[str], Coroutine[Any, Any, bool]],
        settings: Settings,
    ) -> None:
        self._conversation, self._medium, self._settings = conversation, medium, settings
        self._hang_up, self._transfer = hang_up, transfer
        self._turns, self._speaker = medium.turns, medium.speaker
        self._patience = Patience(fixed=bool(settings.pause_ms))
        self._inbox: asyncio.Queue[_Event] = asyncio.Queue()  # bounded by _MOST_WAITING
        self._room = asyncio.Event()
        self._tasks = Background()
        self._recognising = 0
        self._latest: asyncio.Task[Heard | None] | None = None  # the last fragment's screening
        self._danger_since: float | None = None  # when this turn first needed safety words
        self._wordless_since: float | None = None
        self._heard: Heard | None = None  # the caller's turn so far
        self._playing: Speaker | None = None
        self._prepared: Speaker | None = None
        self._leaving: HangUp | Transfer | None = None
        self._live = True

    async def run(self) -> None:
        self._choose_wait()
        with self._medium.listening(self._take):
            self._conversation.on_news = lambda: self._inbox.put_nowait(_News())
            self._tasks.start(self._read())
            self._tasks.start(self._keep_to_time())
            try:
                self._play(self._speaker(self._conversation.greeting()))
                while not isinstance(event := await self._next_event(), _LineClosed):
                    await self._handle(event)
            finally:
                await self._drop_prepared()
                await self._stop_playing()
                self._conversation.call.wait_learnt_ms = self._patience.learnt_ms
                await self._conversation.close([self._heard] if self._heard else [])
                await self._tasks.stop()

    async def _read(self) -> None:
        try:
            async for event in self._medium.events():
                if self._playing and not isinstance(event, Audio):
                    self._playing.notice(event)
                await self._medium.feed(event)
                if isinstance(event, Key):
                    self._pause()
                    self._inbox.put_nowait(
                        await self._conversation.hear_key(event.digit) or _News()
                    )
                if self._inbox.qsize() > _MOST_WAITING:
                    self._room.clear()
                    await self._room.wait()
        except Exception:
            log.exception("The line failed in call %s", self._conversation.call.id)
        self._live = False
        self._pause()
        await self._medium.finish()
        self._inbox.put_nowait(_LineClosed())

    async def _keep_to_time(self) -> None:
        """A phone that is left off the hook beside a television would hold a line for ever."""
        await asyncio.sleep(self._settings.longest_call_seconds)
        for _ in range(_GOODBYES):
            await self._until_a_good_moment()
            self._inbox.put_nowait(_TimeUp())
            await asyncio.sleep(_GRACE_SECONDS)
        await self._until_a_good_moment()
        if self._live:
            self._live = False
            await self._hang_up()

    async def _until_a_good_moment(self) -> None:
        """Well clear of any danger, and between their turns unless they never pause."""
        safe_at, gives_up_at = 0.0, monotonic() + _GRACE_SECONDS
        while True:
            if self._may_be_in_danger():
                safe_at = monotonic() + _GRACE_SECONDS  # in which a no can be taken back
                gives_up_at = safe_at + _GRACE_SECONDS
            if monotonic() > (gives_up_at if self._is_their_turn() else safe_at):
                return
            await asyncio.sleep(0.1)

    def _take(self, event: Event) -> None:
        if isinstance(event, Fragment):
            self._recognising += 1
            self._latest = self._tasks.start(self._screen(event, self._latest))
            return self._inbox.put_nowait(_Recognition(self._latest))
        if isinstance(event, SpeechStarted) and not self._holding_the_floor():
            self._pause()
        return self._inbox.put_nowait(event)

    async def _screen(
        self, fragment: Fragment, before: asyncio.Task[Heard | None] | None
    ) -> Heard | None:
        conversation, scene = self._conversation, self._conversation.scene
        stored = scene.person.caller.language if scene.person else None
        language = usual_language(scene.person, scene.persona.language or self._settings.language)
        urgent = conversation.may_be_in_danger
        with conversation.stopwatch.timing("recognise"):
            words = await self._medium.words_in(
                fragment, language, sure=bool(stored), urgent=urgent
            )
        if before:  # fragments are joined in order, but a plea does not wait long for a slow one
            await asyncio.wait([before], timeout=_ORDER_SECONDS)
        if words is None:
            return await conversation.fail_to_hear()
        return await conversation.hear(words) if any(map(str.isalnum, words)) else None

    async def _next_event(self) -> _Event:
        self._room.set()
        busy = self._playing or self._turns.in_turn or not self._live
        try:
            async with asyncio.timeout(None if busy else self._settings.silence_seconds):
                return await self._inbox.get()
        except TimeoutError:
            return _Silence()

    async def _handle(self, event: _Event) -> None:
        match event:
            case SpeechStarted(quiet_ms):
                self._patience.sound_began(quiet_ms)
                await self._drop_prepared()
            case _Recognition(heard):
                await self._hear(await heard)
            case Heard():
                await self._drop_prepared()
                await self._answer(self._add_heard(event))
            case TurnEnded():
                await self._end_turn(event)
            case _Finished(speaker) if speaker is self._playing:
                await self._finish(speaker)
            case _NotPutThrough() if self._live and not (self._playing or self._heard):
                sorry = self._conversation.scene.pack.say("cannot_transfer")
                await self._say(self._speaker(self._conversation.draft_words(sorry)))
            case _TimeUp() if self._live and not self._may_be_in_danger():
                await self._say_goodbye()
            case _Silence() if self._medium.is_dead:
                self._live = False
                self._tasks.start(self._medium.close())
            case _Silence():
                await self._say(self._speaker(self._conversation.draft_wordless(sound=False)))
        self._choose_wait()
        await self._tell_news()
        self._carry_on()

    async def _tell_news(self) -> None:
        """Never over the caller, and over our own voice only for an emergency."""
        ours = self._playing and not self._conversation.has_urgent_news
        if not self._live or self._is_their_turn() or ours:
            return
        if self._playing:
            await self._stop_playing()
        if draft := self._conversation.draft_news():
            await self._say(self._speaker(draft))

    async def _hear(self, heard: Heard | None) -> None:
        self._recognising -= 1
        if heard:
            self._add_heard(heard)
        if self._has_gone_on_without_words(heard):
            await self._break_in()
        if not self._heard or self._only_nodding() or self._holding_the_floor():
            return
        if heard:
            self._patience.words_came()
        await self._stop_playing()
        await self._drop_prepared()
        if self._danger_since and monotonic() - self._danger_since > _DANGER_WAITS_SECONDS:
            # The voice that never stops may be the television.
            await self._answer(self._heard, insistent=True)
        elif self._live and self._caller_is_quiet():
            self._prepared = self._speaker(self._conversation.draft(self._heard))

    def _has_gone_on_without_words(self, heard: Heard | None) -> bool:
        if self._holding_the_floor() or (heard and not is_filler(heard.text)):
            self._wordless_since = None
            return False
        self._wordless_since = self._wordless_since or monotonic()
        return self._live and monotonic() - self._wordless_since > _WORDLESS_SECONDS

    async def _break_in(self) -> None:
        """Somebody who groans with every breath would never be asked anything."""
        await self._drop_prepared()
        await self._stop_playing()
        if self._heard and not is_filler(self._heard.text):
            return await self._answer(self._heard, insistent=True)
        await self._note_nod()
        speaker = self._speaker(self._conversation.draft_wordless(sound=True))
        speaker.insistent = True
        return await self._say(speaker)

    async def _say_goodbye(self) -> None:
        await self._drop_prepared()
        await self._stop_playing()
        await self._note_nod()
        words = self._conversation.scene.pack.say("time_up")
        await self._say(self._speaker(self._conversation.draft_words(words, hang_up=True)))

    async def _note_nod(self) -> None:
        if self._heard:
            await self._conversation.note(self._heard)
        self._heard = self._danger_since = None

    async def _end_turn(self, ended: TurnEnded) -> None:
        # Behind a slow recogniser, they may have gone on by now. Only safety words do not wait.
        gone_on = self._turns.in_turn or self._recognising
        if self._holding_the_floor() or (gone_on and not self._danger_since):
            return
        self._wordless_since = None
        if self._heard and self._only_nodding():
            await self._note_nod()
        elif self._heard and self._live and self._turns.pause_ms > ended.waited_ms:
            self._turns.reopen()  # their words came late, and are unfinished
        elif self._heard:
            self._patience.turn_ended(self._conversation.scene, ended.waited_ms)
            await self._answer(self._heard, ended)
        elif self._live and not (self._playing or self._leaving):
            await self._say(self._speaker(self._conversation.draft_wordless(sound=True)))

    async def _finish(self, speaker: Speaker) -> None:
        self._leaving = speaker.ending
        await self._stop_playing()
        if speaker.insistent and self._heard and not self._turns.in_turn:
            await self._answer(self._heard)

    async def _answer(
        self, heard: Heard, ended: TurnEnded | None = None, *, insistent: bool = False
    ) -> None:
        await self._stop_playing()
        prepared = self._prepared
        self._prepared = self._heard = self._danger_since = None
        if prepared or self._live:
            speaker = prepared or self._speaker(self._conversation.draft(heard))
            speaker.insistent = insistent
            if ended:
                speaker.stopwatch.ms["wait"], speaker.stopwatch.due_at = ended.waited_ms, ended.at
            await self._say(speaker)
        else:
            await self._conversation.commit(self._conversation.draft(heard))

    async def _say(self, speaker: Speaker) -> None:
        self._leaving = self._wordless_since = None
        await self._conversation.commit(speaker.draft)
        self._play(speaker)

    def _play(self, speaker: Speaker) -> None:
        self._playing = speaker
        speaker.pause()
        speaker.play(lambda finished: self._inbox.put_nowait(_Finished(finished)))
        self._carry_on()

    def _carry_on(self) -> None:
        """Once the caller's sound has come to nothing, go on speaking, or finish leaving."""
        if not (self._live and (self._caller_is_quiet() or self._holding_the_floor())):
            return
        if self._playing:
            self._playing.resume()
        elif self._leaving and not self._heard and not self._conversation.in_crisis:
            leaving, self._leaving = self._leaving, None
            if isinstance(leaving, Transfer):
                self._tasks.start(self._put_through(leaving.to))
            else:
                self._live = False
                self._tasks.start(self._hang_up())

    async def _put_through(self, number: str) -> None:
        if not await self._transfer(number):
            self._inbox.put_nowait(_NotPutThrough())

    def _may_be_in_danger(self) -> bool:
        return self._conversation.may_be_in_danger or bool(self._danger_since)

    def _is_their_turn(self) -> bool:
        return bool(self._heard or self._turns.in_turn or self._recognising)

    def _caller_is_quiet(self) -> bool:
        return not (self._turns.speaking or self._recognising)

    def _holding_the_floor(self) -> bool:
        return self._playing is not None and self._playing.insistent

    def _only_nodding(self) -> bool:
        return bool(self._playing and self._heard and is_filler(self._heard.text))

    def _add_heard(self, heard: Heard) -> Heard:
        if heard.screening or self._conversation.awaiting_answer:
            self._danger_since = self._danger_since or monotonic()
        self._heard = self._heard + heard if self._heard else heard
        return self._heard

    def _choose_wait(self) -> None:
        scene, in_danger = self._conversation.scene, self._danger_since is not None
        heard = None if self._only_nodding() else self._heard
        self._turns.pause_ms = self._patience.wait_ms(scene, heard, in_danger=in_danger)

    def _pause(self) -> None:
        if self._playing:
            self._playing.pause()

    async def _stop_playing(self) -> None:
        if speaker := self._playing:
            self._playing = None
            words, interrupted = await speaker.stop()
            await self._conversation.said(words, interrupted=interrupted, ms=speaker.stopwatch.ms)

    async def _drop_prepared(self) -> None:
        if speaker := self._prepared:
            self._prepared = None
            await speaker.stop()
