"""Runs the layers of screening. Each has its own deadline, and fails without the others."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Literal, TypeVar

from gateway.background import Background
from gateway.load import Load, most_calls
from gateway.settings import Settings
from gateway.toml_files import read_as
from memory.call_log import Turn
from memory.errors import KinlineError, Unavailable
from personas.crisis.classifier import Reader, classify
from personas.crisis.opinion import second_opinion
from personas.crisis.own_phrases import OwnPhrases
from personas.crisis.screening import Screening
from personas.language_model import LanguageModel
from personas.persona import USUAL_CAUTION

log = logging.getLogger(__name__)

Layer = Literal["rules", "n-grams", "encoder", "second opinion"]
Result = TypeVar("Result")

_LONG_TEXT = 1000  # characters; more is screened in a thread
_LONG_TEXT_SECONDS = 60
_ENCODER_SECONDS, _MOST_ENCODING = 1, 8
_OPINION_SECONDS, _MOST_OPINIONS = 20, 64
_LONGEST_FOR_OPINION = 4000  # characters; of more, the model gets each end


class Screener:
    def __init__(self, settings: Settings) -> None:
        """Blocks, while it reads the operator's phrases."""
        file = settings.crisis_phrases
        self._rules = (read_as(OwnPhrases, file) if file else OwnPhrases()).rules()
        self.encoder: Reader | None = None
        self.model: LanguageModel | None = None
        self.failing: set[Layer] = set()
        self.opinions = Background()
        self._thread = ThreadPoolExecutor(1, "screening")  # so that search cannot hold it up
        self._encoding = 0
        self.load = Load(most_calls(settings))

    @property
    def description(self) -> str:
        optional = [each.name for each in (self.encoder, self.model) if each]
        return ", ".join(["rules", "n-grams", *optional])

    def has_time(self, urgent: bool) -> bool:
        """For the optional layers. Under strain they are kept for callers who may be in danger."""
        return urgent or not self.load.is_strained

    async def warm_up(self) -> None:
        """Load everything now, and not on somebody's turn."""
        await self.screen("Good morning. 早上好。" * 5, USUAL_CAUTION)

    async def screen(self, text: str, caution: float) -> Screening:
        """By the local layers."""
        ruled = await self.by_rules(text)
        return ruled | await self.by_classifier(text, ruled, caution)

    async def by_rules(self, text: str) -> Screening:
        with self._layer("rules"):
            return await _aside_if_long(text, partial(self._rules.screen, text))
        return Screening()

    def by_joining(self, previous: str, text: str) -> Screening:
        """What the rules find only in the two together."""
        if previous:
            with self._layer("rules"):
                return self._rules.screen_after(previous, text)
        return Screening()

    async def by_classifier(
        self,
        text: str,
        ruled: Screening,
        caution: float,
        *,
        encode: bool = True,
        urgent: bool = False,
    ) -> Screening:
        """The n-grams answer alone if the encoder is missing, busy, late or broken."""
        if ruled.emergencies:
            return Screening()
        work = partial(classify, text, ruled, caution)
        room = self._encoding < _MOST_ENCODING * (2 if urgent else 1)
        if self.encoder and encode and room and self.has_time(urgent):
            with self._layer("encoder"):
                return await self._with_encoder(text, partial(work, self.encoder))
        with self._layer("n-grams"):
            return await _aside_if_long(text, partial(work, None))
        return Screening()

    async def by_model(self, text: str, earlier: Sequence[Turn] = ()) -> Screening:
        if len(text) > _LONGEST_FOR_OPINION:
            text = f"{text[: _LONGEST_FOR_OPINION // 2]} … {text[-_LONGEST_FOR_OPINION // 2 :]}"
        if self.model:
            with self._layer("second opinion"):
                if len(self.opinions) > _MOST_OPINIONS:
                    raise Unavailable("Too many turns are waiting for it.")
                async with asyncio.timeout(_OPINION_SECONDS):
                    return await second_opinion(self.model, text, earlier)
        return Screening()

    async def close(self) -> None:
        await self.opinions.finish(3)
        await self.opinions.stop()
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _with_encoder(self, text: str, work: Callable[[], Screening]) -> Screening:
        """A long text takes its time, and so stays out of the queue that live turns wait in."""
        long = len(text) > _LONG_TEXT
        self._encoding += 1
        try:
            async with asyncio.timeout(_LONG_TEXT_SECONDS if long else _ENCODER_SECONDS):
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(None if long else self._thread, work)
        finally:
            self._encoding -= 1

    @contextmanager
    def _layer(self, layer: Layer) -> Iterator[None]:
        """Swallows a failure, which is logged once and shown until the layer next works."""
        try:
            yield
        except Exception as error:
            if layer not in self.failing:
                foreseen = isinstance(error, KinlineError | TimeoutError)
                reason = (str(error) or "It timed out.") if foreseen else type(error).__name__
                log.error("Screening goes on without: %s. %s", layer, reason, exc_info=not foreseen)
            self.failing.add(layer)
        else:
            self.failing.discard(layer)


async def _aside_if_long(text: str, work: Callable[[], Result]) -> Result:
    return await asyncio.to_thread(work) if len(text) > _LONG_TEXT else work()
