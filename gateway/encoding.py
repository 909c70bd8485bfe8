"""Gives search and screening the text encoder, where it is installed and not switched off."""

import asyncio
import logging
import threading

from adapters.downloads import Models, voice_extra_installed
from adapters.models.encoder import Encoder
from gateway.records.records import Records
from gateway.settings import Settings
from memory.errors import SetupNeeded

log = logging.getLogger(__name__)


def wants_encoder(settings: Settings) -> bool:
    return settings.encoder and voice_extra_installed()


async def equip(records: Records, *, download: bool = False) -> None:
    """A download goes on in the background, and they do without until it is done."""
    settings, finder, screener = records.settings, records.finder, records.screener
    if finder.encoder or not wants_encoder(settings):
        return
    models = Models(settings.models_dir, log.info)

    def load() -> None:
        try:
            finder.encoder = screener.encoder = Encoder(models.encoder())
        except (SetupNeeded, OSError, RuntimeError, ValueError) as error:
            log.warning("Search and screening go on without the encoder. %s", error)
            screener.failing.add("encoder")

    if models.has_encoder():
        await asyncio.to_thread(load)
    elif download:
        threading.Thread(target=load, daemon=True).start()  # so that stopping need not wait for it
