"""The carriers that are configured. A new one needs an adapter, and a line here."""

import aiohttp

from adapters.telephony.carrier import Carrier
from adapters.telephony.twilio.carrier import Twilio
from gateway.settings import Settings


def open_carriers(
    settings: Settings, public_url: str, http: aiohttp.ClientSession
) -> dict[str, Carrier]:
    carriers: list[Carrier | None] = [
        Twilio(settings.twilio, public_url, http) if settings.twilio.auth_token else None,
    ]
    return {carrier.name: carrier for carrier in carriers if carrier}
