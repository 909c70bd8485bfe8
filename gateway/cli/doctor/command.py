"""Runs the checks in turn, and shows what they find."""

import asyncio
from collections.abc import AsyncIterator, Mapping

import aiohttp

from adapters.chat.messenger import Messenger
from adapters.telephony.carrier import Carrier
from gateway.carriers import open_carriers
from gateway.cast import Cast
from gateway.cli.doctor.address import check_reach, check_scheme
from gateway.cli.doctor.findings import Finding
from gateway.cli.doctor.models import check_models
from gateway.cli.doctor.store import check_store
from gateway.cli.terminal import show_labelled, show_webhooks
from gateway.messengers import open_messengers
from gateway.screener import Screener
from gateway.server import public_url_of
from gateway.settings import Settings, load_settings
from memory.errors import KinlineError, Unavailable

_STYLES = {"ok": "green", "warning": "yellow", "FAILED": "bold red"}


async def doctor() -> None:
    failures: dict[Finding, None] = {}
    async for finding in _examine():
        if finding not in failures:  # one fault can stop several checks
            words = "\n".join(filter(None, [finding.words, finding.remedy]))
            show_labelled(finding.verdict, words, _STYLES[finding.verdict])
        if finding.verdict == "FAILED":
            failures[finding] = None
    if failures:
        raise KinlineError(f"Problems found: {len(failures)}.")


async def _examine() -> AsyncIterator[Finding]:
    try:
        settings = await asyncio.to_thread(load_settings)
    except KinlineError as error:
        yield Finding("FAILED", str(error), "Mend that in kinline.toml or the environment.")
        return
    carriers: dict[str, Carrier] = {}
    messengers: dict[str, Messenger] = {}
    async with aiohttp.ClientSession() as http:
        url = public_url_of(settings)
        try:
            carriers = open_carriers(settings, url, http)
            messengers = open_messengers(settings, url, http)
        except KinlineError as error:
            yield Finding("FAILED", str(error))
        adapters: list[Carrier | Messenger] = [*carriers.values(), *messengers.values()]
        for check in (
            _check_files(settings),
            _check_carriers(carriers),
            check_store(settings),
            check_models(
                settings, http, takes_calls=any(c.needs_speech for c in carriers.values())
            ),
            check_scheme(settings, sorted({each.name for each in adapters if each.webhooks})),
            check_reach(settings, http),
        ):
            try:
                async for finding in check:
                    yield finding
            except KinlineError as error:
                yield Finding("FAILED", str(error))
    show_webhooks(adapters)


async def _check_files(settings: Settings) -> AsyncIterator[Finding]:
    await asyncio.to_thread(Cast, settings)
    await (await asyncio.to_thread(Screener, settings)).close()
    yield Finding("ok", "Settings, personas and crisis phrases")


async def _check_carriers(carriers: Mapping[str, Carrier]) -> AsyncIterator[Finding]:
    for name, carrier in carriers.items():
        try:
            carrier.check_can_dial()
        except Unavailable as error:
            yield Finding("warning", f"{name} is set up, and cannot place calls.", str(error))
        else:
            yield Finding("ok", f"{name} is set up. Its account has not been tried")
    if not any(each.pager for each in carriers.values()):
        remedy = "Set up Twilio (docs/twilio.md) or Telnyx (docs/telnyx.md)."
        yield Finding("warning", "Nobody can be rung or texted about an alert.", remedy)
