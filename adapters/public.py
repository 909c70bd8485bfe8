"""`kinline.adapter`: what another package needs to add a carrier or a messenger.

Each name here is kept for good, so nothing is added that an adapter can do without.
"""

from adapters.chat.messenger import Inbox, Incoming, Messenger
from adapters.telephony.carrier import Carrier, Ring, Switchboard
from adapters.telephony.line import Audio, Clear, Key, Line, Mark
from adapters.telephony.paging import Answers, Pager, Script
from memory.errors import CarrierFailed, Refused

__all__ = [
    "Answers",
    "Audio",
    "Carrier",
    "CarrierFailed",
    "Clear",
    "Inbox",
    "Incoming",
    "Key",
    "Line",
    "Mark",
    "Messenger",
    "Pager",
    "Refused",
    "Ring",
    "Script",
    "Switchboard",
]
