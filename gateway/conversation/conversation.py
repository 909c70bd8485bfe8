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

from gateway.alerts.alert import AlertLevel
from gateway.alerts.desk import AlertDesk
from gateway.alerts.reports import level_of, make_report
from gateway.journal import CallSaved, Journal, TurnAdded
from memory.basics import now, shorten
from memory.call_log import Turn
from memory.calls import Call
from personas.bot import Bot, HangUp, Scene
from personas.companion import Companion
from personas.dialogue import HELP_KEY, AlertState, Decision, Heard, Watch, decide, decide_wordless
from personas.languages import Kind, language_to_answer
from personas.screening import Screening, screen, screen_after
from personas.text import join

log = logging.getLogger(__name__)

_BOT_SECONDS = 8  # for each piece of its reply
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
        self._turns: list[Turn] = []
        self._watch = Watch()
        self._last_fragment = ""
        self._alert_id: str | None = None
        self._emergency = False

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
        await self._alert("concern", [], heard.text)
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
            answer = heard.text if heard else "no answer"
            await self._alert(
                "emergency", [kind], f"[{self.scene.pack.phrases.questions[kind]}] {answer}"
            )
            heard = heard or Heard("[no answer]")
            heard = replace(heard, screening=Screening((kind,)) | heard.screening)
        if decision.welfare:
            await self._alert("welfare", [], "[no words, three times running]")
        if heard:
            await self.note(heard)

    async def note(self, heard: Heard) -> None:
        """Store a caller's turn."""
        found = heard.screening
        level = found.level.value if found else None
        await self._add(
            Turn(role="caller", text=heard.text, at=now(), level=level, kinds=found.kinds)
        )

    async def said(self, text: str, *, interrupted: bool = False) -> None:
        if text:
            self._watch = replace(self._watch, owed=None)
            await self._add(Turn(role="assistant", text=text, at=now(), interrupted=interrupted))

    @property
    def in_crisis(self) -> bool:
        return self._emergency and self._alert_state() != "resolved"

    async def close(self, unanswered: Sequence[Heard]) -> None:
        try:
            for heard in unanswered:
                await self.commit(self.draft(heard))
            if self._watch.asking:  # they have gone without saying that they are all right
                await self.commit(self.draft_wordless(sound=False))
        finally:
            ended = self.call.model_copy(update={"status": "completed", "ended_at": now()})
            await self._journal.write(ended.id, CallSaved(call=ended, turns=self._turns))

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

    async def _pass_on(self, found: Screening, words: str) -> None:
        if found:
            await self._alert(level_of(found), found.kinds, words)
        elif self.in_crisis:
            await self._alert("emergency", [], words, only_words=True)

    async def _alert(
        self, level: AlertLevel, kinds: Sequence[Kind], words: str, *, only_words: bool = False
    ) -> None:
        self._emergency = self.in_crisis or level == "emergency"
        report = make_report(self.call.id, self.call.who, self.scene, level, kinds, words)
        report.only_words = only_words
        self._alert_id = await self._desk.report(report)

    def _alert_state(self) -> AlertState | None:
        alert = self._desk.known(self._alert_id) if self._alert_id else None
        return alert.state if alert else None

    async def _add(self, turn: Turn) -> None:
        self._turns.append(turn)
        brief = turn.model_copy(update={"text": shorten(turn.text, _LONG_TEXT)})
        self.scene = replace(self.scene, turns=(*self.scene.turns, brief))
        await self._journal.write(self.call.id, TurnAdded(index=len(self._turns) - 1, turn=turn))
