"""The chat channels that are configured. A new one needs a line here, or an entry point."""

import aiohttp

from adapters.chat.messenger import Messenger
from adapters.chat.telegram.messenger import Telegram
from adapters.chat.twilio import TwilioMessenger
from gateway.plugins import MESSENGERS, open_plugins
from gateway.settings import Settings

_BUILT_IN = (TwilioMessenger.name, Telegram.name)


def open_messengers(
    settings: Settings, public_url: str, http: aiohttp.ClientSession
) -> dict[str, Messenger]:
    messengers: list[Messenger | None] = [
        TwilioMessenger(settings.twilio, public_url, http) if settings.twilio.account_sid else None,
        Telegram(settings.telegram, public_url, http) if settings.telegram.bot_token else None,
    ]
    plugins = open_plugins(MESSENGERS, Messenger, _BUILT_IN, settings, public_url, http)
    return {messenger.name: messenger for messenger in messengers if messenger} | plugins
