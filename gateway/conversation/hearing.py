"""Takes each fragment of one conversation through the layers of screening, the quickest first."""

from collections.abc import Awaitable, Callable
from itertools import product

from gateway.screener import Screener
from memory.call_log import Turn
from memory.text import join
from personas.bot import Scene
from personas.crisis.screening import Grade, Screening, as_usual_for, mark
from personas.dialogue import Heard
from personas.languages import Kind

_LONGEST_JOINED = 400  # characters


class Hearing:
    def __init__(
        self,
        screener: Screener,
        on_found: Callable[[Screening, str], Awaitable[None]],
        on_late: Callable[[Heard], Awaitable[None]],
    ) -> None:
        self._screener, self._on_found, self._on_late = screener, on_found, on_late
        self._last = Heard("")
        self._mid_turn = False
        self._late: list[Heard] = []
        self.suspected = ""  # the latest words that gave cause for concern

    def end_turn(self) -> None:
        self._mid_turn = False

    async def hear(self, text: str, scene: Scene) -> Heard:
        screener, previous, mid_turn = self._screener, self._last, self._mid_turn
        self._last, self._mid_turn = Heard(text), True
        alone = await screener.by_rules(text)
        joined = screener.by_joining(previous.text, text) - alone
        caution, both = scene.persona.caution_coefficient, join([previous.text, text])
        alone |= await screener.by_classifier(text, alone | joined, caution)
        if mid_turn and not (alone or joined or previous.screening) and len(both) < _LONGEST_JOINED:
            joined = await screener.by_classifier(both, joined, caution)
        words = both if joined else text
        heard = Heard(text, as_usual_for(scene.person, both if mid_turn else words, alone | joined))
        self._last = heard if self._last.text is text else self._last
        self.suspected = words if heard.screening else self.suspected
        await self._on_found(heard.screening, words)
        if screener.model and not heard.screening.emergencies:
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
