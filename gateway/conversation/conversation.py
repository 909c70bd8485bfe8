"""The turn pipeline, which is the same on every channel.

hear    screens each fragment as it arrives, and raises any alert at once
draft   works out the reply, with no side effect, so that it can be made early and dropped
commit  stores the caller's turn and adopts the draft
said    stores what the caller really heard of it
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gateway.alerts.alert import CALLS, Alert, AlertLevel
from gateway.conversation.alarm import Alarm
from gateway.conversation.attendance import Attendance
from gateway.conversation.drafts import Draft, make_draft, moves_heard
from gateway.conversation.hearing import Hearing
from gateway.conversation.opening import Opening
from gateway.conversation.reception import Reception
from gateway.conversation.replier import Replier
from gateway.conversation.stopwatch import Stopwatch
from gateway.conversation.transcript import Transcript, brief, brief_turn
from gateway.journal import CallSaved, Forgotten, Noticed
from gateway.records.records import Records
from memory.basics import now
from memory.call import Call
from memory.call_log import Turn
from memory.memories import NewMemory
from memory.person import Person
from memory.redaction import Redaction
from memory.search.passages import Passage
from memory.text import join
from personas import dialogue
from personas.bot import Move, Scene
from personas.companion import OfflineCompanion
from personas.crisis.kinds import Kind
from personas.crisis.screening import Grade, Screening, emergency, mark
from personas.crisis.words import Danger, question
from personas.dialogue import HELP_KEY, UNRECOGNISED, Decision, Heard, Watch
from personas.doorstep import Door, Step
from personas.facts.answers import to_review
from personas.languages import language_to_answer
from personas.requests import Request
from personas.talk.agenda import has_reminder_to_give
from personas.talk.lines import DOORSTEP
from personas.wishes import Forget

_COMPANION = Replier(OfflineCompanion(), 1)


class Conversation:
    def __init__(
        self,
        call: Call,
        scene: Scene,
        reception: Reception,
        replier: Replier,
        records: Records,
        speaks: Callable[[str], bool],
    ) -> None:
        person = scene.person
        self.call, self.scene = call, replace(scene, person=person and person.for_a_bot())
        self.on_news: Callable[[], None] = lambda: None  # the channel should call `draft_news`
        self._replier, self._journal, self._speaks = replier, records.journal, speaks
        on_standby = None
        if scene.context_missing:
            on_standby = records.standby.find(call.who) or records.standby.household(call.who)
        self._alarm = Alarm(call, person or on_standby, records.desk)
        self._hearing = Hearing(records.screener, self._pass_on, self._take_late)
        self._transcript = Transcript(call, records.journal)
        self._watch = self._alarm.rejoin()
        self._owes_answer = self._watch.asking is not None  # from a conversation that broke off
        self._late: Heard | None = None  # a second opinion that has yet to be acted on
        self._asides: list[Move | NewMemory] = []  # of the reply that is being given
        self.stopwatch = Stopwatch()  # for the turn that is being heard
        self._timings: dict[str, int] = {}  # of the turn that is being answered
        self._latency, self._standby = records.latency, records.standby
        self._opening = Opening()
        self.is_closed = False
        self._reception, self._attendance = reception, Attendance(records.journal)
        if reception.door and self._watch.crisis:
            reception.adopt(reception.door.in_an_emergency())
        self.scene = reception.view(self.scene, reception.door)

    async def begin(self) -> None:
        if self.may_be_in_danger:
            await self._alarm.note_line(self.scene, "restored", self._watch.asking)
        await self._journal.write_about(self.call, CallSaved(call=self.call))

    async def hear(self, text: str) -> Heard:
        text, urgent = self._reception.without_digits(text), self._is_watching
        with self.stopwatch.timing("screen"):
            heard = await self._hearing.hear(text, self.scene, urgent=urgent)
        return self._reception.without_pin(heard)

    async def hear_key(self, digit: str) -> Heard | None:
        """None for a digit of a PIN that is not yet whole."""
        if self._reception.wants_pin and digit != HELP_KEY and not self._is_watching:
            return self._reception.take_digit(digit)
        screening = emergency(Kind.HELP) if digit == HELP_KEY else Screening()
        secret = self._reception.may_get_pin and not (screening or self._is_watching)
        heard = Heard(f"[pressed {'a key' if secret else digit}]", screening, key=digit)
        if screening:
            await self._alert(screening, heard.text, insistent=True)
        else:
            await self._pass_on(screening, heard.text)
        return heard

    async def fail_to_hear(self) -> Heard:
        """Words that were never recognised were never screened, so a person must follow them up."""
        heard = Heard(UNRECOGNISED, lost=True)
        await self._alert(Screening(), heard.text)
        return heard

    def see_alert(self, alert: Alert, before: Alert | None) -> None:
        taken = alert.state == "acknowledged" and not (before and before.state == alert.state)
        if taken and alert.id == self._alarm.alert_id:
            self.on_news()

    def greeting(self) -> Draft:
        if self._is_watching:
            decision = dialogue.decide_rejoined(self._watch, self.scene)
            self._watch = decision.watch
            return self._draft(None, decision, self.scene)
        words, disclosure = self.call.greeting, self.scene.pack.say("disclosure")
        if words and disclosure not in words:
            words = join([disclosure, words])
        greeting = self._draft(None, Decision(self._watch, words), self.scene)
        if door := self._reception.door:
            asking = Step(door, self._reception.greeting(self.scene))
            greeting = self._at_the_door(None, asking, self.scene) if asking.words else greeting
        if greeting.decision.words or self._replier.is_ours:
            given = self.call.greeting if greeting.decision.words == words else None
            self._opening = Opening(disclosure, given)
        self._asides = greeting.asides
        return greeting

    def draft(self, heard: Heard) -> Draft:
        short = replace(heard, text=brief(heard.text))
        language = language_to_answer(short.text, self.scene.language)
        if heard.key or heard.lost or not self._speaks(language):
            language = self.scene.language
        turns = (*self.scene.turns, Turn(role="caller", text=short.text))
        scene = replace(self.scene, turns=turns, language=language)
        door, step = self._reception.door, None
        if not self._is_watching:
            step = self._reception.answer(short, replace(self.scene, language=language))
        if step and step.words:
            decision = dialogue.decide(self._watch, short, scene, self._alarm.state)
            if not step.gives_way_to(decision):
                return self._at_the_door(heard, step, self._reception.view(scene, step.door))
            door = door.in_an_emergency() if door and decision.watch.crisis else door
        elif step:
            door = step.door
        scene = self._reception.view(scene, door)
        let_in = self.scene.unverified and not scene.unverified
        short = replace(short, key=None) if let_in else short
        decision = dialogue.decide(self._watch, short, scene, self._alarm.state)
        if let_in and not (self.call.who.id or short.screening or self._is_watching):
            left_off = self._alarm.left_off(scene.caller_id)
            decision = dialogue.decide_rejoined(left_off, scene) if left_off.is_on else decision
        if (let_in or self._opening.greeting) and self.call.greeting and not decision.words:
            decision = replace(decision, words=self.call.greeting)
        of_a_dose = not self._is_watching and bool(dialogue.dose_answer(short.text, scene))
        ours = of_a_dose or has_reminder_to_give(scene)  # which is left to no other bot
        draft = self._draft(heard, decision, scene, _COMPANION if ours else None)
        return replace(draft, door=door, of_a_dose=of_a_dose)

    def draft_wordless(self, *, sound: bool) -> Draft:
        step = self._reception.answer_silence(self.scene, sound=sound)
        if step and step.words and not self._is_watching:
            return self._at_the_door(None, step, self.scene)
        decision = dialogue.decide_wordless(self._watch, self.scene, self._alarm.state, sound=sound)
        return self._draft(None, decision, self.scene)

    def draft_a_move(self) -> Draft:
        """Something of the offline companion's own, since a bot only ever answers."""
        words = self.scene.pack.say("listening") if self._is_watching else None
        return self._draft(None, Decision(self._watch, words), self.scene, _COMPANION)

    def draft_words(self, words: str, *, hang_up: bool = False) -> Draft:
        return self._draft(None, Decision(self._watch, words, hang_up=hang_up), self.scene)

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
        stopwatch, self.stopwatch = self.stopwatch, Stopwatch()
        with stopwatch.timing("store"):
            await self._commit(draft)
        self._timings = stopwatch.ms

    async def _commit(self, draft: Draft) -> None:
        decision, heard, door = draft.decision, draft.heard, draft.door
        if door and self._watch.asking and decision.watch.crisis:
            door = door.in_an_emergency()
        self._watch, self._asides = decision.watch, draft.asides
        await self._pass_through(door)
        self.scene = replace(self.scene, language=draft.language, persona=draft.persona)
        self._hearing.end_turn()
        if danger := decision.escalate:
            heard = await self._escalate(danger, heard or Heard("[no answer]"))
        if self._owes_answer and not self._watch.asking:
            self._owes_answer = False
            await self._alarm.note_line(self.scene, "restored")
        if heard and decision.denied:
            await self._note_denial(decision.denied, heard)
        if heard and self.in_crisis and self._reception.sounds_recorded(heard, self.scene):
            await self._alarm.add_words(self.scene, "[this sounds like voicemail]")
        if decision.welfare:
            await self._alert(Screening(), "[no words, three times running]", "welfare")
        if heard and decision.forget:
            await self._forget(heard, decision.forget)
        elif heard:
            await self.note(heard, denied=decision.denied)
            await self._tell_staff(brief(heard.text), decision.request)
        await self._tell_the_programme(draft)

    async def _tell_the_programme(self, draft: Draft) -> None:
        heard = draft.heard
        if heard and draft.of_a_dose:
            await self._attendance.answered(self.call, self.scene, heard.text)
        if heard and draft.grave_news:
            await self._alert(Screening(), f"[from somebody else] {heard.text}")
            await self._attendance.said_to_be_gone(self.call)
        if heard and not heard.lost:
            self._attendance.spoke()
        await self._attendance.confirm(self.call, self.scene, self._reception.door, last=False)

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
        await self._transcript.redact(redaction)
        self.scene = replace(self.scene, turns=self._transcript.for_a_bot)

    def refresh(self, person: Person) -> None:
        self._alarm.person, context = person, person.prompt_context
        self._reception.refresh(person)
        if not self.scene.unverified:
            self.scene = replace(self.scene, person=person.for_a_bot(), prompt_context=context)

    def disown(self) -> None:
        """The caller has been erased. Their words are still screened, and nothing else is kept."""
        self._alarm.who = self._alarm.who.model_copy(update={"id": None})
        self._alarm.person = None
        self._reception.dismiss()
        self._transcript.blank()
        turns = self._transcript.for_a_bot
        self.scene = replace(
            self.scene, person=None, prompt_context="", anonymous=True, turns=turns
        )

    async def note(self, heard: Heard, denied: Kind | None = None) -> None:
        """Store a caller's turn."""
        asked = self._watch.asking.kind if self._watch.asking else None
        turn = Turn(role="caller", text=heard.text, at=now(), asked=asked, denied=denied)
        turn.overheard = self.scene.unverified and not (self.scene.shared_line or heard.screening)
        await self._add(mark(turn, heard.screening))

    async def said(
        self, text: str, *, interrupted: bool = False, ms: Mapping[str, int] = {}
    ) -> None:
        """`ms` is for the stages that the channel has timed."""
        asides, self._asides = self._asides, []
        self._opening = self._opening.after_saying(text, interrupted=interrupted)
        timings = self._timings | dict(ms) if "delay" in ms else {}
        if timings:
            self._latency.note(self.call.channel, timings)
        if text:
            self._watch = self._watch.after_saying(text)
            heard = moves_heard(asides, text, interrupted=interrupted)
            turn = Turn(role="assistant", text=text, at=now(), interrupted=interrupted)
            turn.moves, turn.timings = tuple(move.name for move in heard), timings
            await self._add(turn)
            await self._attendance.heard(self.call, self.scene, text, heard)
        for memory in asides:
            if isinstance(memory, NewMemory) and self.scene.can_remember:
                await self._journal.write_about(self.call, Noticed(memory=memory, at=now()))

    @property
    def in_crisis(self) -> bool:
        return self._alarm.in_crisis

    @property
    def awaiting_answer(self) -> bool:
        """To a safety question."""
        return self._watch.asking is not None

    @property
    def may_be_in_danger(self) -> bool:
        return self.in_crisis or self.awaiting_answer

    @property
    def may_retract(self) -> bool:
        """They have only just said no to a safety question."""
        return self._watch.may_retract > 0

    async def close(self, unanswered: Sequence[Heard]) -> None:
        try:
            for heard in unanswered:
                await self.commit(self.draft(heard))
            self.is_closed = True
            if self._late:
                await self._pass_on(self._late.screening, self._late.text)
            await self._break_off()
            await self._attendance.confirm(self.call, self.scene, self._reception.door, last=True)
        finally:
            door = self._reception.door if self.call.channel == "voice" else None
            await self._transcript.save(
                self._hearing.mark_late_findings,
                status="completed",
                ended_at=now(),
                answered_by=door.answered_by if door else self.call.answered_by,
            )

    @property
    def _is_watching(self) -> bool:
        return self._watch.is_on

    def _at_the_door(self, heard: Heard | None, step: Step, scene: Scene) -> Draft:
        decision = Decision(self._watch, step.words, hang_up=step.hang_up)
        draft = self._draft(heard, decision, scene)
        draft.asides.append(Move(DOORSTEP, step.words or ""))
        return replace(draft, door=step.door, grave_news=step.grave_news)

    async def _pass_through(self, door: Door | None) -> None:
        was_hidden, before = self.scene.unverified, self._reception.door
        self._reception.adopt(door)
        self.scene = self._reception.view(self.scene, self._reception.door)
        if self.scene.unverified == was_hidden:
            return
        was_certain = not was_hidden and before and before.is_beyond_doubt
        self._transcript.change_speaker(doubt_the_last=not was_certain)
        person = self._reception.person
        if person and not self.call.who.id:
            await self._identify(person)
        elif person:
            self._alarm.who, self._alarm.person = self.call.who, person
        elif before and len(before.residents) > 1:  # it may be anybody who lives there
            self._alarm.who = self._alarm.who.model_copy(update={"id": None})
            self._alarm.person = self._standby.household(self._alarm.who)

    async def _identify(self, person: Person) -> None:
        """On a shared line they have said who they are, and may have an alert to rejoin."""
        self.call.who = self._alarm.who = person.caller.reached_at(self.call.who)
        self.call.prompt_context, self._alarm.person = person.prompt_context, person
        await self._journal.write_about(self.call, CallSaved(call=self.call))
        left_off = Watch() if self._alarm.alert_id else self._alarm.rejoin()
        if left_off.is_on or self.in_crisis:
            self._owes_answer = left_off.asking is not None
            await self._alarm.note_line(self.scene, "restored", left_off.asking)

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

    async def _tell_staff(self, words: str, request: Request | None) -> None:
        """Only they can change a record, and a wish not to be called is worth a visit."""
        stopping, labels = request and request.stop_calling, to_review(words, self.scene)
        if request:
            await self._attendance.requested(self.call, self.scene, request)
        if labels or stopping == "asked":
            await self._alarm.ask_for_review(self.scene, labels or [CALLS], words)
        elif stopping:
            await self._alarm.add_words(self.scene, f"[{stopping}] {words}")
        if labels and (person := self.scene.person):
            doubts = {"in_question": person.in_question | dict.fromkeys(labels, now())}
            self.scene = replace(self.scene, person=person.model_copy(update=doubts))

    async def _take_late(self, late: Heard) -> None:
        """A second opinion has raised the level of words that have been answered already."""
        await self._pass_on(late.screening, late.text)
        if self.is_closed:
            return
        self._late = self._late + late if self._late else late
        self.on_news()

    async def _forget(self, request: Heard, wish: Forget) -> None:
        redaction = wish.redaction(self.call.id)
        await self.note(replace(request, text=wish.left_of(request.text)))
        await self.redact(redaction)
        await self._journal.write_about(self.call, Forgotten(redaction=redaction))

    def _draft(
        self, heard: Heard | None, decision: Decision, scene: Scene, replier: Replier | None = None
    ) -> Draft:
        draft = make_draft(heard, decision, scene, replier or self._replier, self._reception.door)
        notice = self._opening.notice and scene.pack.say("disclosure")
        if notice and not (draft.is_about_safety or notice in (decision.words or "")):
            return draft.prefaced(notice)
        return draft

    async def _pass_on(self, found: Screening, words: str) -> None:
        """A guess waits for the caller's answer, unless there can no longer be one."""
        if found := found if self.is_closed else found.for_staff:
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
        self.scene = replace(self.scene, turns=(*self.scene.turns, brief_turn(turn)))
        await self._transcript.add(turn)
