"""How busy this process is, so that it gives up extras and new calls before the calls that it has.

A count of calls stops a burst before it does harm. The event loop's lag catches whatever the count
did not foresee: a smaller machine, a talkative hour, thousands of chats.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from adapters.speech.local import WORKERS_EACH
from gateway.settings import Settings
from memory.call import Call

STRAINED_SECONDS, OVERRUN_SECONDS = 0.02, 0.1  # of lag, on average
_FEWEST_TO_BLAME = 10  # conversations. With fewer, turning one away would not cure the lag
_LOOK_SECONDS, _AVERAGED_OVER_SECONDS = 0.1, 2
_SHARE_FOR_DIALLING = 0.8  # the rest is kept for those who ring us
_CONNECTING_SECONDS, _RINGING_SECONDS = 3, 30
_CHANCE_OF_AN_ANSWER = 0.5
_CALLS_A_WORKER, _CALLS_A_PROCESS = 6, 160


def most_calls(settings: Settings) -> int:
    """That one process should hold at once."""
    usual = _CALLS_A_WORKER * WORKERS_EACH if settings.does_own_speech else _CALLS_A_PROCESS
    return settings.most_calls or usual


class Load:
    def __init__(self, most_calls: int) -> None:
        self.most_calls = most_calls
        self.draining = False
        self.lag = 0.0
        self.live = {"voice": 0, "chat": 0}
        self.ended = self.turned_away = 0
        self._coming: dict[str, tuple[float, float]] = {}  # by call: until when, and how likely

    @property
    def calls(self) -> float:
        """Live, or likely to connect."""
        return self.live["voice"] + sum(chance for _, chance in self._coming.values())

    @property
    def is_strained(self) -> bool:
        return self._lags(STRAINED_SECONDS)

    @property
    def can_answer(self) -> bool:
        has_room = self.calls + 1 <= self.most_calls
        return has_room and not (self.draining or self._lags(OVERRUN_SECONDS))

    @property
    def can_dial(self) -> bool:
        has_room = self.calls < self.most_calls * _SHARE_FOR_DIALLING
        return has_room and not (self.draining or self.is_strained)

    def expect(self, call_id: str, *, ringing: bool) -> None:
        """Keep a place for it. It may connect to another replica, so the place lapses."""
        seconds = _RINGING_SECONDS if ringing else _CONNECTING_SECONDS
        self._coming[call_id] = monotonic() + seconds, _CHANCE_OF_AN_ANSWER if ringing else 1

    def stop_expecting(self, call_id: str) -> None:
        self._coming.pop(call_id, None)

    @contextmanager
    def holding(self, call: Call) -> Iterator[None]:
        self.stop_expecting(call.id)
        self.live[call.channel] += 1
        try:
            yield
        finally:
            self.live[call.channel] -= 1
            self.ended += 1

    async def measure(self) -> None:
        started = monotonic()
        await asyncio.sleep(_LOOK_SECONDS)
        now = monotonic()
        late = max(now - started - _LOOK_SECONDS, 0)
        self.lag += (late - self.lag) * _LOOK_SECONDS / _AVERAGED_OVER_SECONDS
        self._coming = {call: place for call, place in self._coming.items() if place[0] > now}

    def _lags(self, seconds: float) -> bool:
        return self.lag > seconds and sum(self.live.values()) >= _FEWEST_TO_BLAME
