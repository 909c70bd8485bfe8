"""Takes each fragment of one conversation through the layers of screening, the quickest first."""

from collections.abc import Awaitable, Callable
from itertools import product

from gateway.screener import Screener
from memory.call_log import Turn
from memory.text import join
from personas.bot import Scene
from personas.crisis.kinds import Kind
from personas.crisis.screening import Grade, Screening, as_usual_for, emergency, mark
from personas.dialogue import Heard, dose_answer

_LONGEST_JOINED, _LONGEST_RUN_UP = 400, 120  # characters


class Hearing:
    def __init__(
        self,
        screener: Screener,
        on_found: Callable[[Screening, str], Awaitable[None]],
        on_late: Callable[[Heard], Awaitable[None]],
    ) -> None:
        self._screener, self._on_found, self._on_late = screener, on_found, on_late
        self._last = Heard("")
        self._so_far = ""  # in this turn: a slow speaker may need many fragments for one sentence
        self._late: list[Heard] = []
        self.suspected = ""  # the latest words that gave cause for concern

    def end_turn(self) -> None:
        self._so_far = ""

    async def hear(self, text: str, scene: Scene, *, urgent: bool) -> Heard:
        screener, previous, mid_turn = self._screener, self._last, bool(self._so_far)
        before = self._so_far or previous.text
        caution, both = scene.persona.caution_coefficient, join([before, text])
        self._last = Heard(text)
        self._so_far = both if mid_turn and len(both) <= _LONGEST_RUN_UP else text
        alone = await screener.by_rules(text)
        if dose_answer(text, scene) == "twice":  # out of context, "I've had two" is harmless
            alone |= emergency(Kind.OVERDOSE)
        joined = screener.by_joining(before, text) - alone
        alone |= await screener.by_classifier(text, alone | joined, caution, urgent=urgent)
        if mid_turn and not (alone or joined or previous.screening) and len(both) < _LONGEST_JOINED:
            joined = await screener.by_classifier(both, joined, caution, urgent=urgent)
        words, phrase = both if joined else text, both if joined or mid_turn else text
        heard = Heard(text, as_usual_for(scene.person, phrase, alone | joined))
        self._last = heard if self._last.text is text else self._last
        self.suspected = phrase if heard.screening else self.suspected
        await self._on_found(heard.screening, words)
        if screener.model and not heard.screening.emergencies and screener.has_time(urgent):
            screener.opinions.start(self._ask_again(heard, scene))
        return heard

    def mark_late_findings(self, turns: list[Turn]) -> None:
        """So that reflection keeps what only a second opinion noticed out of small talk."""
        for late, turn in product(self._late, turns):
            if turn.role == "caller" and late.text in turn.text and turn.level != "emergency":
                mark(turn, Screening({Kind(k): Grade.GUESS for k in turn.kinds}) | late.screening)

    async def _ask_again(self, heard: Heard, scene: Scene) -> None:
        opinion = await self._screener.by_model(heard.text, scene.turns)
        if raised := as_usual_for(scene.person, heard.text, opinion) - heard.screening:
            self.suspected = heard.text
            self._late.append(Heard(heard.text, heard.screening | raised))
            await self._on_late(Heard(heard.text, raised))
