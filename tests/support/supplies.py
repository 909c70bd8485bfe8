"""The programs and models that the tests need."""

from concurrent.futures import ThreadPoolExecutor

from adapters.downloads import Models
from gateway.cli.demo import PERSON_VOICE
from gateway.settings import Settings
from gateway.speech import fetch_models
from gateway.store_program import store_program
from tests.support.browser import chromium
from tests.support.llama import llama_server, small_model


def fetch_supplies():
    """Side by side, since each waits on the network or on another process much of the time."""
    settings = Settings()
    models = Models(settings.models_dir, print)
    with ThreadPoolExecutor(max_workers=6) as pool:
        fetches = [
            pool.submit(chromium),
            pool.submit(_conda_programs),
            pool.submit(fetch_models, settings),
            pool.submit(models.piper, PERSON_VOICE),
            pool.submit(models.encoder),
            pool.submit(small_model),
        ]
    for fetch in fetches:
        fetch.result()


def _conda_programs():
    """In turn, because they share conda's package cache."""
    store_program(print)
    llama_server()
