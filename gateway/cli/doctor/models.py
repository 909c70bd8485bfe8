"""The models on this machine, and the servers that stand in for them."""

import asyncio
from collections.abc import AsyncIterator

import aiohttp

from adapters.downloads import Inventory, voice_extra_installed
from gateway.cli.doctor.findings import PROBE, UNREACHABLE, Finding, why_unreachable
from gateway.settings import EngineSettings, Settings
from gateway.speech import NO_SPEECH, fetch_models


async def check_models(
    settings: Settings, http: aiohttp.ClientSession, *, takes_calls: bool
) -> AsyncIterator[Finding]:
    for name, engine in {"STT": settings.stt, "TTS": settings.tts, "LLM": settings.llm}.items():
        if engine.url:
            yield await _ask(f"KINLINE_{name}__", engine, http)
    if voice_extra_installed():
        yield await asyncio.to_thread(_take_stock, settings)
    elif not (settings.stt.url and settings.tts.url):
        yield Finding("FAILED" if takes_calls else "warning", "There is no speech.", NO_SPEECH)


def _take_stock(settings: Settings) -> Finding:
    models = Inventory(settings.models_dir)
    fetch_models(settings, models)
    if settings.encoder:
        models.encoder()
    if not models.missing:
        return Finding("ok", f"Models: {settings.models_dir}")
    words = f"Not yet in {settings.models_dir}: {', '.join(models.missing)}."
    return Finding("warning", words, "Run `kinline setup`, or they are fetched when needed.")


async def _ask(prefix: str, engine: EngineSettings, http: aiohttp.ClientSession) -> Finding:
    """Not every server lists its models, so a 404 shows only that one is there."""
    headers = {"Authorization": f"Bearer {engine.key}"} if engine.key else {}
    try:
        async with http.get(f"{engine.url}/models", headers=headers, timeout=PROBE) as response:
            if response.status in (401, 403):
                return Finding("FAILED", f"{prefix}URL refuses the key.", f"Check {prefix}API_KEY.")
            if response.status >= 500:
                response.raise_for_status()
    except UNREACHABLE as error:
        words = f"{prefix}URL cannot be used: {why_unreachable(error)}."
        return Finding("FAILED", words, "Start that server, or correct the URL.")
    return Finding("ok", f"{prefix}URL answers")
