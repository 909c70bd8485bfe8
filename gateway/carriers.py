"""The carriers that are configured. A new one needs a line here, or an entry point."""

import aiohttp

from adapters.telephony.asterisk.carrier import Asterisk
from adapters.telephony.carrier import Carrier
from adapters.telephony.telnyx.carrier import Telnyx
from adapters.telephony.twilio.carrier import Twilio
from gateway.plugins import CARRIERS, open_plugins
from gateway.settings import Settings

_BUILT_IN = (Twilio.name, Telnyx.name, Asterisk.name)


def open_carriers(
    settings: Settings, public_url: str, http: aiohttp.ClientSession
) -> dict[str, Carrier]:
    """Calls are placed with the first that is set up to dial."""
    carriers: list[Carrier | None] = [
        Twilio(settings.twilio, public_url, http) if settings.twilio.auth_token else None,
        Telnyx(settings.telnyx, public_url, http) if settings.telnyx.api_key else None,
        Asterisk(settings.asterisk, public_url, http) if settings.asterisk.secret else None,
    ]
    plugins = open_plugins(CARRIERS, Carrier, _BUILT_IN, settings, public_url, http)
    return {carrier.name: carrier for carrier in carriers if carrier} | plugins
