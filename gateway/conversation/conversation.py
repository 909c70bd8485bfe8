"""The turn pipeline, which is the same on every channel.

hear    screens each fragment as it arrives, and raises any alert at once
draft   works out the reply, with no side effect, so that it can be made early and dropped
commit  stores the caller's turn and adopts the draft
said    stores what the caller really heard of it
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from gateway.alerts.alert import AlertLevel
from gateway.alerts.desk import AlertDesk
from gateway.alerts.reports import make_report, subject
from gateway.journal import CallSaved, Forgotten, Journal, TurnAdded
from memory.basics import FORGOTTEN, now, shorten
from memory.call_log import Turn
from memory.calls import Call
from memory.forgetting import scrub_record
from memory.person import Person
from memory.redaction import Redaction
from memory.search.passages import Passage
from memory.text import join
from personas.bot import Bot, HangUp, Scene
from personas.companion import Companion
from personas.dialogue import HELP_KEY, AlertState, Decision, Heard, Watch, decide, decide_wordless
from personas.languages import Kind, language_to_answer
from personas.screening import Screening, screen, screen_after
from personas.wishes import Forget

log = logging.getLogger(__name__)

_BOT_SECONDS = 8  # for each piece of its reply
_SAME_CRISIS = timedelta(minutes=30)
_LONG_TEXT = 2000  # characters; more is screened in a thread, and shortened for the bot

Pieces = AsyncGenerator[str | HangUp]


@dataclass(frozen=True)
class Draft:
    heard: Heard | None
    decision: Decision
    language: str
    pieces: Pieces


async def screen_aside(text: str) -> Screening:
    return await asyncio.to_thread(screen, text) if len(text) > _LONG_TEXT else screen(text)


class Conversation:
    def __init__(
        self,
        call: Call,
        scene: Scene,
        bot: Bot,
        journal: Journal,
        desk: AlertDesk,
        speaks: Callable[[str], bool],
    ) -> None:
        self.call, self.scene = call, scene
        self._bot, self._journal, self._desk, self._speaks = bot, journal, desk, speaks
        self._who, self._redacting = call.who, asyncio.Lock()
        self._turns: list[Turn] = []
        self._watch = Watch()
        self._last_fragment = ""
        self._alert_id: str | None = None
        self._emergency = False
        self._rejoin_crisis()

    async def hear(self, text: str) -> Heard:
        previous, self._last_fragment = self._last_fragment, text
        alone = await screen_aside(text)
        joined = screen_after(previous, text) - alone
        heard = Heard(text, alone | joined)
        await self._pass_on(heard.screening, join([previous, text]) if joined else text)
        return heard

    async def hear_key(self, digit: str) -> Heard:
        screening = Screening((Kind.HELP,)) if digit == HELP_KEY else Screening()
        heard = Heard(f"[pressed {digit}]", screening, key=digit)
        await self._pass_on(screening, heard.text)
        return heard

    async def fail_to_hear(self) -> Heard:
        """Words that were never recognised were never screened, so a person must follow them up."""
        heard = Heard("[speech that could not be recognised]", lost=True)
        await self._alert(Screening(), heard.text)
        return heard

    def greeting(self) -> Draft:
        words, disclosure = self.call.greeting, self.scene.pack.say("disclosure")
        if words and disclosure not in words:
            words = join([disclosure, words])
        return self._draft(None, Decision(self._watch, words), self.scene)

    def draft(self, heard: Heard) -> Draft:
        brief = replace(heard, text=shorten(heard.text, _LONG_TEXT))
        language = language_to_answer(brief.text, self.scene.language)
        if heard.key or heard.lost or not self._speaks(language):
            language = self.scene.language
        turns = (*self.scene.turns, Turn(role="caller", text=brief.text))
        scene = replace(self.scene, turns=turns, language=language)
        return self._draft(heard, decide(self._watch, brief, scene, self._alert_state()), scene)

    def draft_wordless(self, *, sound: bool) -> Draft:
        decision = decide_wordless(self._watch, self.scene, self._alert_state(), sound=sound)
        return self._draft(None, decision, self.scene)

    async def commit(self, draft: Draft) -> None:
        decision, heard = draft.decision, draft.heard
        self._watch, self.scene = decision.watch, replace(self.scene, language=draft.language)
        if kind := decision.escalate:
            question, answer = (
                self.scene.pack.phrases.questions[kind],
                heard or Heard("[no answer]"),
            )
            await self._alert(Screening((kind,)), f"[{question}] {answer.text}")
            heard = replace(answer, screening=Screening((kind,)) | answer.screening)
        if decision.welfare:
            await self._alert(Screening(), "[no words, three times running]", "welfare")
        if heard and decision.forget:
            await self._forget(heard, decision.forget)
        elif heard:
            await self.note(heard)

    async def redact(self, redaction: Redaction) -> None:
        """Take something out of this conversation's own copies, the bot's view among them."""
        person, recall = self.scene.person, self.scene.recall

        async def recall_the_rest(words: str) -> list[Passage]:
            """The store may take seconds to forget."""
            return [each for each in await recall(words) if redaction.scrub(each.text) == each.text]

        self.scene = replace(
            self.scene,
            person=person and person.model_copy(update={"last_calls": [], "foremost": []}),
            prompt_context=redaction.scrub_context(self.scene.prompt_context),
            recall=recall_the_rest,
        )
        async with self._redacting:
            await asyncio.to_thread(scrub_record, self.call, list(self._turns), redaction)
        self.scene = replace(self.scene, turns=tuple(map(_brief, self._turns)))

    def refresh(self, person: Person) -> None:
        self.scene = replace(self.scene, person=person, prompt_context=person.prompt_context)

    def disown(self) -> None:
        """The caller has been erased. Their words are still screened, and nothing else is kept."""
        self._who = self._who.model_copy(update={"id": None})
        for turn in self._turns:
            turn.text = FORGOTTEN
        turns = tuple(map(_brief, self._turns))
        self.scene = replace(
            self.scene, person=None, prompt_context="", anonymous=True, turns=turns
        )

    async def note(self, heard: Heard) -> None:
        """Store a caller's turn."""
        found = heard.screening
        level = found.level.value if found else None
        await self._add(
            Turn(role="caller", text=heard.text, at=now(), level=level, kinds=found.kinds)
        )

    async def said(self, text: str, *, interrupted: bool = False) -> None:
        if text:
            self._watch = self._watch.after_saying(text)
            await self._add(Turn(role="assistant", text=text, at=now(), interrupted=interrupted))

    @property
    def in_crisis(self) -> bool:
        return self._emergency and self._alert_state() != "resolved"

    @property
    def awaiting_answer(self) -> bool:
        """To a safety question."""
        return self._watch.asking is not None

    async def close(self, unanswered: Sequence[Heard]) -> None:
        try:
            for heard in unanswered:
                await self.commit(self.draft(heard))
            if self._watch.asking:  # they have gone without saying that they are all right
                await self.commit(self.draft_wordless(sound=False))
        finally:
            async with self._redacting:
                ended = self.call.model_copy(update={"status": "completed", "ended_at": now()})
            await self._journal.write_about(ended, CallSaved(call=ended, turns=self._turns))

    async def _forget(self, request: Heard, wish: Forget) -> None:
        redaction = wish.redaction(self.call.id)
        await self.note(replace(request, text=wish.left_of(request.text)))
        await self.redact(redaction)
        await self._journal.write_about(self.call, Forgotten(redaction=redaction))

    def _draft(self, heard: Heard | None, decision: Decision, scene: Scene) -> Draft:
        return Draft(heard, decision, scene.language, self._pieces(decision, scene))

    async def _pieces(self, decision: Decision, scene: Scene) -> Pieces:
        if decision.words:
            yield decision.words
            if decision.hang_up:
                yield HangUp()
            return
        answered = False
        try:
            reply = aiter(self._bot.reply(scene))
            while (piece := await asyncio.wait_for(anext(reply, None), _BOT_SECONDS)) is not None:
                answered |= bool(piece)
                yield piece
        except TimeoutError:
            log.error("The bot took too long in call %s", self.call.id)
        except Exception:
            log.exception("The bot failed in call %s", self.call.id)
        if not answered:
            async for piece in Companion().reply(scene):
                yield piece

    def _rejoin_crisis(self) -> None:
        """Somebody who rings back while still waiting for help must not get small talk."""
        alert = self._desk.unresolved_about(subject(self.call.id, self.call.who))
        recent = alert and now() - alert.updated_at < _SAME_CRISIS
        # With abuse, it may be the abuser who is on the line.
        if alert and recent and alert.emergency_kinds and Kind.ABUSE not in alert.kinds:
            self._alert_id, self._emergency = alert.id, True
            self._watch = Watch(crisis=tuple(alert.emergency_kinds))

    async def _pass_on(self, found: Screening, words: str) -> None:
        if found or self.in_crisis:
            await self._alert(found, words, only_words=not found)

    async def _alert(
        self,
        found: Screening,
        words: str,
        at_least: AlertLevel = "concern",
        *,
        only_words: bool = False,
    ) -> None:
        if self._emergency and not self.in_crisis:  # that one is over, and this is a new alert
            self._watch = self._watch.after_crisis()
        report = make_report(self.call.id, self._who, self.scene, found, words, at_least)
        report.only_words = only_words
        self._emergency = self.in_crisis or bool(found.emergencies)
        self._alert_id = await self._desk.report(report)

    def _alert_state(self) -> AlertState | None:
        alert = self._desk.known(self._alert_id) if self._alert_id else None
        return alert.state if alert else None

    async def _add(self, turn: Turn) -> None:
        self._turns.append(turn)
        self.scene = replace(self.scene, turns=(*self.scene.turns, _brief(turn)))
        await self._journal.write_about(self.call, TurnAdded(index=len(self._turns) - 1, turn=turn))


def _brief(turn: Turn) -> Turn:
    return turn.model_copy(update={"text": shorten(turn.text, _LONG_TEXT)})
