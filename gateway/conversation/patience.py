"""How long to wait before taking a caller's turn to be over. docs/calls.md gives the rules."""

from memory.manner import LONGEST_WAIT_MS, SHORTEST_WAIT_MS
from personas.bot import Scene, our_last_words
from personas.dialogue import Heard
from personas.listening import is_unfinished, is_whole_answer

_AFTER_UNFINISHED, _AFTER_WHOLE = 2, 0.6  # times the usual wait
_ROOM = 1.3  # times a pause, is the wait that would have been safe
# Shares of the way to that wait, in one turn. To cut somebody off is worse than to lag.
_RISE, _FALL = 0.6, 0.04
_CUT_OFF_WITHIN_MS = 700  # of the turn's end. So soon, they are going on and not answering


class Patience:
    def __init__(self, *, fixed: bool) -> None:
        self.learnt_ms = 0  # in this call, to be added to their usual wait
        self._fixed = fixed
        self._longest_pause_ms = self._new_pause_ms = 0
        self._ended_after_ms: int | None = -_CUT_OFF_WITHIN_MS  # None in a turn

    def wait_ms(self, scene: Scene, heard: Heard | None, *, in_danger: bool) -> int:
        """`heard` is their turn so far."""
        usual = self._usual(scene)
        if self._fixed:
            return usual
        heard = None if in_danger else heard  # only their own pauses may delay safety words
        wait = usual
        if heard and is_unfinished(heard.text):
            wait = round(usual * _AFTER_UNFINISHED)
        elif (
            heard and self._may_hurry(scene) and is_whole_answer(heard.text, our_last_words(scene))
        ):
            wait = max(round(usual * _AFTER_WHOLE), min(usual, SHORTEST_WAIT_MS))
        wait = min(max(wait, self._safe_ms), max(usual, LONGEST_WAIT_MS))
        return max(wait, round(1000 * scene.persona.response_delay))  # that is spent listening

    def sound_began(self, quiet_ms: int) -> None:
        ended_after = self._ended_after_ms
        going_on = ended_after is None or quiet_ms < ended_after + _CUT_OFF_WITHIN_MS
        self._new_pause_ms = quiet_ms if going_on else 0

    def words_came(self) -> None:
        """So the sound was no cough, and the pause before it was a real one."""
        self._longest_pause_ms = max(self._longest_pause_ms, self._new_pause_ms)
        self._ended_after_ms = None

    def turn_ended(self, scene: Scene, waited_ms: int) -> None:
        usual, safe = self._usual(scene), self._safe_ms
        if not (self._fixed or _is_set_by_staff(scene)):
            wanted = min(max(safe, min(usual, SHORTEST_WAIT_MS)), max(usual, LONGEST_WAIT_MS))
            self.learnt_ms += round((wanted - usual) * (_RISE if wanted > usual else _FALL))
        self._longest_pause_ms, self._ended_after_ms = 0, waited_ms

    def _usual(self, scene: Scene) -> int:
        return scene.persona.pause_ms + self.learnt_ms

    @property
    def _safe_ms(self) -> int:
        return round(self._longest_pause_ms * _ROOM)

    def _may_hurry(self, scene: Scene) -> bool:
        return not (self._longest_pause_ms or _is_set_by_staff(scene))


def _is_set_by_staff(scene: Scene) -> bool:
    own = scene.person.caller.persona_settings if scene.person else None
    return bool(own and own.pause_ms)
