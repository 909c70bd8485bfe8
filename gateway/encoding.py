"""Gives search its text encoder, where the voice extra is installed and it is not switched off."""

import asyncio
import logging
import threading

from adapters.downloads import Models, voice_extra_installed
from adapters.models.encoder import Encoder
from gateway.settings import Settings
from memory.errors import SetupNeeded
from memory.search.finder import Finder

log = logging.getLogger(__name__)


def wants_encoder(settings: Settings) -> bool:
    return settings.encoder and voice_extra_installed()


async def equip(finder: Finder, settings: Settings, *, download: bool = False) -> None:
    """A download goes on in the background, and search is by keywords until it is done."""
    if finder.encoder or not wants_encoder(settings):
        return
    models = Models(settings.models_dir, log.info)

    def load() -> None:
        try:
            finder.encoder = Encoder(models.encoder())
        except (SetupNeeded, OSError, RuntimeError, ValueError) as error:
            log.warning("Search is by keywords alone. %s", error)

    if models.has_encoder():
        await asyncio.to_thread(load)
    elif download:
        threading.Thread(target=load, daemon=True).start()  # so that stopping need not wait for it
