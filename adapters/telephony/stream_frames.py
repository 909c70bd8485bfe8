"""The JSON frames for audio, marks and keys, which Twilio and Telnyx spell alike."""

from base64 import b64encode
from binascii import a2b_base64

from adapters.telephony.line import Audio, Clear, Key, Mark
from adapters.telephony.media_socket import KEYS, Frame


def read_frame(frame: Frame) -> Audio | Mark | Key | None:
    match frame["event"]:
        case "media" if frame["media"].get("track", "inbound") == "inbound":
            sound = a2b_base64(frame["media"]["payload"], strict_mode=True)
            return Audio(sound) if sound else None
        case "mark":
            return Mark(str(frame["mark"]["name"]))
        case "dtmf" if frame["dtmf"]["digit"] in KEYS:
            return Key(frame["dtmf"]["digit"])
    return None


def write_frame(order: Audio | Mark | Clear) -> Frame:
    match order:
        case Audio(mulaw):
            return {"event": "media", "media": {"payload": b64encode(mulaw).decode()}}
        case Mark(name):
            return {"event": "mark", "mark": {"name": name}}
        case Clear():
            return {"event": "clear"}
