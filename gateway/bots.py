"""Chooses what replies to callers: the user's own bot, a model, or the offline companion."""

from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import replace

import aiohttp

from adapters.remote_bot import RemoteBot
from gateway.settings import Settings
from memory.confidential import withheld
from memory.errors import ModelFailed
from memory.text import fold, join
from personas.bot import Bot, HangUp, Piece, Scene, Transfer
from personas.companion import OfflineCompanion
from personas.language_model import LanguageModel
from personas.languages import packs
from personas.model.companion import ModelCompanion

_LONGEST_GREETING = 2000  # characters


def choose_bot(settings: Settings, model: LanguageModel | None, http: aiohttp.ClientSession) -> Bot:
    if url := settings.bot.url:
        return OwnBot(RemoteBot(http, url, settings.bot.key))
    return ModelCompanion(model) if model else OfflineCompanion()


class OwnBot:
    """Holds somebody else's bot to two of our rules: it hears no codes, and is known for an AI."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self.name = str(getattr(bot, "name", "your own bot"))

    async def reply(self, scene: Scene) -> AsyncIterator[Piece]:
        turns = tuple(turn.model_copy(update={"text": withheld(turn.text)}) for turn in scene.turns)
        pieces = self._bot.reply(replace(scene, turns=turns))
        greeting = ""  # held back until it is known to say what is speaking
        try:
            async for piece in pieces:
                if not isinstance(piece, str | HangUp | Transfer):
                    raise ModelFailed(f"A bot cannot yield a {type(piece).__name__}.")
                if isinstance(piece, str):
                    piece = piece.encode(errors="replace").decode()
                if isinstance(piece, str) and not turns:
                    greeting, piece = (greeting + piece)[:_LONGEST_GREETING], ""
                yield piece
        finally:
            if isinstance(pieces, AsyncGenerator):
                await pieces.aclose()
        if greeting.strip():
            disclosed = any(pack.guard.says_ai.search(fold(greeting)) for pack in packs().values())
            yield greeting if disclosed else join([scene.pack.say("disclosure"), greeting])
