"""Telnyx signs a webhook's timestamp and body with Ed25519. The URL is not signed."""

from base64 import b64decode
from collections.abc import Mapping

from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

HEADER, TIMESTAMP_HEADER = "telnyx-signature-ed25519", "telnyx-timestamp"
WINDOW_SECONDS = 300


def read_key(public_key: str) -> VerifyKey:
    try:
        return VerifyKey(b64decode(public_key.strip(), validate=True))
    except ValueError:
        raise ValueError("it must be the base64 public key from Telnyx's portal") from None


def is_signed(headers: Mapping[str, str], key: VerifyKey, body: bytes, now: float) -> bool:
    timestamp = headers.get(TIMESTAMP_HEADER, "")
    try:
        key.verify(f"{timestamp}|".encode() + body, b64decode(headers.get(HEADER, "")))
        return abs(int(now) - int(timestamp)) <= WINDOW_SECONDS
    except (BadSignatureError, ValueError):
        return False
