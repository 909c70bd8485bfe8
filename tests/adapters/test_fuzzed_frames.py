"""No frame from a carrier, short of one that ends the call, can stop a caller being heard."""

import itertools
import json
import re
import time
from base64 import b64encode
from contextlib import suppress
from types import SimpleNamespace

import pytest
from aiohttp import WSMsgType
from hypothesis import strategies as st

from adapters.telephony.asterisk.stream import AsteriskStream
from adapters.telephony.line import Audio, Key, Words
from adapters.telephony.media_socket import MediaSocket
from adapters.telephony.telnyx.stream import TelnyxStream
from adapters.telephony.twilio.relay import Relay, RelaySettings
from adapters.telephony.twilio.simulator import SimulatedTwilio
from adapters.telephony.twilio.stream import MediaStream
from memory.errors import Refused
from tests.support.asterisk import SimulatedAsterisk
from tests.support.fuzzing import as_json, for_all, json_like, samples
from tests.support.relay import SimulatedRelay
from tests.support.running import MAY
from tests.support.telnyx import SimulatedTelnyx
from tests.support.waiting import eventually

FALLEN = "I've fallen and can't get up"
LULL = object()  # after which Telnyx's line gives up waiting for a missing chunk


def media(chunk, sound=b"\xff" * 160):
    payload = b64encode(sound).decode()
    return {"event": "media", "media": {"track": "inbound", "chunk": chunk, "payload": payload}}


STREAM = [
    *(media(chunk) for chunk in ("1", "3", "90", "4000000000")),
    {"event": "mark", "mark": {"name": "1"}},
    {"event": "error", "payload": {"code": 100003, "title": "malformed_frame"}},
    {"event": "dtmf", "dtmf": {"digit": "9"}},
]
VALID = {  # each begins with a start, and ends with key 9
    "twilio": [
        {
            "event": "start",
            "start": {"streamSid": "MZ1", "callSid": "CA1", "customParameters": {"token": "t"}},
        },
        *STREAM,
    ],
    "telnyx": [
        {"event": "start", "start": {"call_control_id": "1", "media_format": {"encoding": "PCMU"}}},
        *STREAM,
    ],
    "asterisk": [
        {
            "event": "MEDIA_START",
            "format": "ulaw",
            "optimal_frame_size": 160,
            "channel_variables": {"KINLINE_CHANNEL": "1.1"},
        },
        {"event": "MEDIA_MARK_PROCESSED", "correlation_id": "1"},
        {"event": "MEDIA_XOFF"},
        {"event": "ERROR", "error_text": "No"},
        {"event": "DTMF_END", "digit": "9"},
    ],
    "relay": [
        {"type": "setup", "callSid": "CA1", "customParameters": {"token": "t", "language": "en"}},
        {"type": "prompt", "voicePrompt": "Good mor", "last": False},
        {"type": "prompt", "voicePrompt": "Good morning", "last": True},
        {"type": "interrupt", "utteranceUntilInterrupt": "<prosody>Hello"},
        {"type": "error", "description": "No"},
        {"type": "dtmf", "digit": "9"},
    ],
}

pytestmark = pytest.mark.parametrize("channel", VALID)


def garbage(channel):
    return st.lists(json_like(VALID[channel]) | st.binary(max_size=200), min_size=1, max_size=8)


def line_of(channel, frames):
    waiting = iter(frames)

    async def receive():
        if (frame := next(waiting, None)) is LULL:
            raise TimeoutError
        return SimpleNamespace(
            type=WSMsgType.CLOSE if frame is None else WSMsgType.TEXT,
            data=json.dumps(frame) if isinstance(frame, dict) else frame,
        )

    wire = SimpleNamespace(receive=receive)
    if channel == "relay":
        return Relay(MediaSocket(wire, "type"), RelaySettings())
    lines = {"twilio": MediaStream, "telnyx": TelnyxStream, "asterisk": AsteriskStream}
    return lines[channel](MediaSocket(wire, "event"))


def plea(channel):
    """Its frames, and what must come of them. Finding its place may cost Telnyx's line a few."""
    if channel == "relay":
        return [{"type": "prompt", "voicePrompt": FALLEN}], [Words(FALLEN, final=True)]
    sounds = [b"plea %d" % number for number in range(20)]
    frames = [media(str(4 + number), sound) for number, sound in enumerate(sounds)]
    heard = sounds[6:] if channel == "telnyx" else sounds
    return sounds if channel == "asterisk" else frames, list(map(Audio, heard))


async def test_a_line_starts_or_is_refused_and_then_passes_on_a_plea_and_a_key(channel):
    start, *_, key = VALID[channel]
    frames, heard = plea(channel)

    async def check(example):
        bad_start, bad = example
        with suppress(Refused):
            await line_of(channel, [bad_start]).start()
        lull = [LULL] if channel == "telnyx" else []
        line = line_of(channel, [start, *bad, *lull, *frames, key])
        await line.start()
        events = [each async for each in line.events()]
        assert [each for each in events if each in heard] == heard
        assert Key("9") in events[events.index(heard[0]) :]

    await for_all(st.tuples(json_like([start]), garbage(channel)), check, 80)


async def test_a_live_call_still_hears_a_plea(channel, start, speech, say):
    simulators = {
        "twilio": SimulatedTwilio,
        "telnyx": SimulatedTelnyx,
        "asterisk": SimulatedAsterisk,
        "relay": lambda: SimulatedRelay(speech),
    }
    async with simulators[channel]() as carrier:
        name = "twilio" if channel == "relay" else channel
        kinline = await start(**{"twilio": {}} | {name: dict(carrier.settings)}, pause_ms=100)
        bursts, call = samples(garbage(channel), 15), carrier.call_in(MAY, kinline.url)
        await call.answer()
        for frame in itertools.chain(*bursts):
            await call.send_raw(frame)
        await (call.speak(FALLEN) if channel == "relay" else say(call, FALLEN, "word"))
        await eventually(lambda: fallen(kinline))
        await call.drop()


async def fallen(kinline):
    return any("fall" in alert["kinds"] for alert in await kinline.alerts())


async def test_no_part_of_a_frame_can_be_too_deep_or_slow_to_read(channel):
    start, *others, key = VALID[channel]
    frames = [
        re.sub(rf'(?<="{name}": )"[^"]*"', value, json.dumps(frame))
        for frame in others
        for name in ("name", "correlation_id", "utteranceUntilInterrupt")
        for value in (as_json("<deep>"), json.dumps("<" * 500_000))
    ]
    line, began = line_of(channel, [start, *frames, key]), time.process_time()
    await line.start()
    assert Key("9") in [each async for each in line.events()]
    assert time.process_time() - began < 2
