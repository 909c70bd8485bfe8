"""The turn pipeline, which is the same on every channel.

hear    screens each fragment as it arrives, and raises any alert at once
draft   works out the reply, with no side effect, so that it can be made early and dropped
commit  stores the caller's turn and adopts the draft
said    stores what the caller really heard of it
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace

from gateway.alerts.alert import Alert, AlertLevel
from gateway.conversation.alarm import Alarm
from gateway.conversation.hearing import Hearing
from gateway.journal import CallSaved, Forgotten, TurnAdded
from gateway.records.records import Records
from memory.basics import FORGOTTEN, now, shorten
from memory.call_log import Turn
from memory.calls import Call
from memory.forgetting import scrub_record
from memory.person import Person
from memory.redaction import Redaction
from memory.search.passages import Passage
from memory.text import join
from personas import dialogue
from personas.bot import Bot, HangUp, Scene
from personas.companion import Companion
from personas.crisis.screening import Grade, Screening, emergency, mark
from personas.crisis.words import Danger, question
from personas.dialogue import HELP_KEY, Decision, Heard
from personas.languages import Kind, language_to_answer
from personas.wishes import Forget

log = logging.getLogger(__name__)

_BOT_SECONDS = 8  # for each piece of its reply
_LONG_TEXT = 2000  # characters; more is shortened for the bot

Pieces = AsyncGenerator[str | HangUp]


@dataclass(frozen=True)
class Draft:
    heard: Heard | None
    decision: Decision
    language: str
    pieces: Pieces


class Conversation:
    def __init__(
        self, call: Call, scene: Scene, bot: Bot, records: Records, speaks: Callable[[str], bool]
    ) -> None:
        person = scene.person
        self.call, self.scene = call, replace(scene, person=person and person.for_a_bot())
        self.on_news: Callable[[], None] = lambda: None  # the channel should call `draft_news`
        self._bot, self._journal, self._speaks = bot, records.journal, speaks
        on_standby = None
        if scene.context_missing:
            on_standby = records.standby.find(call.who) or records.standby.household(call.who)
        self._alarm = Alarm(call, person or on_standby, records.desk)
        self._hearing = Hearing(records.screener, self._pass_on, self._take_late)
        self._redacting = asyncio.Lock()
        self._turns: list[Turn] = []
        self._watch = self._alarm.rejoin()
        self._owes_answer = self._watch.asking is not None  # from a conversation that broke off
        self._late: Heard | None = None  # a second opinion that has yet to be acted on
        self._closed = False

    async def begin(self) -> None:
        if self.in_crisis or self._watch.asking:
            await self._alarm.note_line(self.scene, "restored", self._watch.asking)
        await self._journal.write_about(self.call, CallSaved(call=self.call))

    async def hear(self, text: str) -> Heard:
        return await self._hearing.hear(text, self.scene)

    async def hear_key(self, digit: str) -> Heard:
        screening = emergency(Kind.HELP) if digit == HELP_KEY else Screening()
        heard = Heard(f"[pressed {digit}]", screening, key=digit)
        if screening:
            await self._alert(screening, heard.text, insistent=True)
        else:
            await self._pass_on(screening, heard.text)
        return heard

    async def fail_to_hear(self) -> Heard:
        """Words that were never recognised were never screened, so a person must follow them up."""
        heard = Heard("[speech that could not be recognised]", lost=True)
        await self._alert(Screening(), heard.text)
        return heard

    def see_alert(self, alert: Alert, before: Alert | None) -> None:
        taken = alert.state == "acknowledged" and not (before and before.state == alert.state)
        if taken and alert.id == self._alarm.alert_id:
            self.on_news()

    def greeting(self) -> Draft:
        if self._watch.crisis or self._watch.asking:
            decision = dialogue.decide_rejoined(self._watch, self.scene)
            self._watch = decision.watch
            return self._draft(None, decision, self.scene)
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
        decision = dialogue.decide(self._watch, brief, scene, self._alarm.state)
        return self._draft(heard, decision, scene)

    def draft_wordless(self, *, sound: bool) -> Draft:
        decision = dialogue.decide_wordless(self._watch, self.scene, self._alarm.state, sound=sound)
        return self._draft(None, decision, self.scene)

    def draft_news(self) -> Draft | None:
        """What must be said unprompted, if anything. A draft that it returns must be committed."""
        late, self._late = self._late, None
        decision = dialogue.decide_unprompted(self._watch, late, self.scene, self._alarm.state)
        return self._draft(None, decision, self.scene) if decision else None

    @property
    def has_urgent_news(self) -> bool:
        late = self._late.screening.emergencies if self._late else ()
        return bool(set(late) - {danger.kind for danger in self._watch.crisis})

    async def commit(self, draft: Draft) -> None:
        decision, heard = draft.decision, draft.heard
        self._watch, self.scene = decision.watch, replace(self.scene, language=draft.language)
        self._hearing.end_turn()
        if danger := decision.escalate:
            heard = await self._escalate(danger, heard or Heard("[no answer]"))
        if self._owes_answer and not self._watch.asking:
            self._owes_answer = False
            await self._alarm.note_line(self.scene, "restored")
        if heard and decision.denied:
            await self._note_denial(decision.denied, heard)
        if decision.welfare:
            await self._alert(Screening(), "[no words, three times running]", "welfare")
        if heard and decision.forget:
            await self._forget(heard, decision.forget)
        elif heard:
            await self.note(heard, denied=decision.denied)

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
        self._alarm.person, context = person, person.prompt_context
        self.scene = replace(self.scene, person=person.for_a_bot(), prompt_context=context)

    def disown(self) -> None:
        """The caller has been erased. Their words are still screened, and nothing else is kept."""
        self._alarm.who = self._alarm.who.model_copy(update={"id": None})
        self._alarm.person = None
        for turn in self._turns:
            turn.text = FORGOTTEN
        turns = tuple(map(_brief, self._turns))
        self.scene = replace(
            self.scene, person=None, prompt_context="", anonymous=True, turns=turns
        )

    async def note(self, heard: Heard, denied: Kind | None = None) -> None:
        """Store a caller's turn."""
        asked = self._watch.asking.kind if self._watch.asking else None
        turn = Turn(role="caller", text=heard.text, at=now(), asked=asked, denied=denied)
        await self._add(mark(turn, heard.screening))

    async def said(self, text: str, *, interrupted: bool = False) -> None:
        if text:
            self._watch = self._watch.after_saying(text)
            await self._add(Turn(role="assistant", text=text, at=now(), interrupted=interrupted))

    @property
    def in_crisis(self) -> bool:
        return self._alarm.in_crisis

    @property
    def awaiting_answer(self) -> bool:
        """To a safety question."""
        return self._watch.asking is not None

    async def close(self, unanswered: Sequence[Heard]) -> None:
        try:
            for heard in unanswered:
                await self.commit(self.draft(heard))
            self._closed = True
            if self._late:
                await self._pass_on(self._late.screening, self._late.text)
            await self._break_off()
        finally:
            async with self._redacting:
                self._hearing.mark_late_findings(self._turns)
                ended = self.call.model_copy(update={"status": "completed", "ended_at": now()})
            await self._journal.write_about(ended, CallSaved(call=ended, turns=self._turns))

    async def _break_off(self) -> None:
        """They have gone while in a crisis, or without saying that they are all right."""
        asking, can_ring = self._watch.asking, self.call.can_ring_back
        # A no from whoever picks up would prove nothing about abuse.
        if asking and can_ring and asking.kind is not Kind.ABUSE and not self._owes_answer:
            if not self._alarm.has_raised(asking.kind):
                await self._alert(Screening({asking.kind: Grade.GUESS}), self._hearing.suspected)
            return await self._alarm.note_line(self.scene, "dropped", asking)
        if asking:
            await self.commit(self.draft_wordless(sound=False))
        if self.in_crisis:
            await self._alarm.note_line(self.scene, "dropped" if can_ring else "lost")
        return None

    async def _escalate(self, danger: Danger, answer: Heard) -> Heard:
        found, words = (
            emergency(danger.kind),
            f"[{question(danger, self.scene.pack)}] {answer.text}",
        )
        if not self._alarm.has_raised(danger.kind):
            words = f"{self._hearing.suspected}\n{words}".strip()
        await self._alert(found, words)
        return replace(answer, screening=found | answer.screening)

    async def _note_denial(self, kind: Kind, answer: Heard) -> None:
        if self._alarm.has_raised(kind):
            await self._alarm.add_words(self.scene, f"[asked about {kind}] {answer.text}")

    async def _take_late(self, late: Heard) -> None:
        """A second opinion has raised the level of words that have been answered already."""
        await self._pass_on(late.screening, late.text)
        if self._closed:
            return
        self._late = self._late + late if self._late else late
        self.on_news()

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
            while (piece := await _next_piece(reply)) is not None:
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
        """A guess waits for the caller's answer, unless there can no longer be one."""
        if found := found if self._closed else found.for_staff:
            await self._alert(found, words)
        elif self.in_crisis:
            await self._alarm.add_words(self.scene, words)

    async def _alert(
        self,
        found: Screening,
        words: str,
        at_least: AlertLevel = "concern",
        *,
        insistent: bool = False,
    ) -> None:
        if self._alarm.crisis_is_over:  # so this is a new alert
            self._watch = self._watch.after_crisis()
        await self._alarm.sound(self.scene, found, words, at_least, insistent=insistent)

    async def _add(self, turn: Turn) -> None:
        self._turns.append(turn)
        self.scene = replace(self.scene, turns=(*self.scene.turns, _brief(turn)))
        await self._journal.write_about(self.call, TurnAdded(index=len(self._turns) - 1, turn=turn))


async def _next_piece(reply: AsyncIterator[str | HangUp]) -> str | HangUp | None:
    async with asyncio.timeout(_BOT_SECONDS):  # Python 3.11's wait_for can swallow a cancellation
        return await anext(reply, None)


def _brief(turn: Turn) -> Turn:
    return turn.model_copy(update={"text": shorten(turn.text, _LONG_TEXT)})
