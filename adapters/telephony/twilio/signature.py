"""X-Twilio-Signature: an HMAC of the URL that Twilio asked for, and of the form that it sent."""

import base64
import hmac
from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

HEADER = "X-Twilio-Signature"
SETTINGS_HEADER = "X-Twilio-Webhooks-Signature-Settings"  # sent if a shared key has signed
_HASHES = {"HMAC_SHA1": "sha1", "HMAC_SHA256": "sha256"}

Form = Iterable[tuple[str, str]]


def sign(secret: str, url: str, form: Form = (), hash_name: str = "sha1") -> str:
    text = url + "".join(name + value for name, value in sorted(set(form)))
    digest = hmac.digest(secret.encode(), text.encode(errors="replace"), hash_name)
    return base64.b64encode(digest).decode()


def is_signed(
    headers: Mapping[str, str], auth_token: str, shared_key: str | None, url: str, form: Form
) -> bool:
    settings = headers.get(SETTINGS_HEADER, "").replace(" ", "")
    named = dict(part.partition("=")[::2] for part in settings.split(","))
    secret = shared_key if settings else auth_token
    hash_name = _HASHES.get(named.get("algorithm") or "HMAC_SHA1")
    if not (secret and hash_name):
        return False
    given, fields = headers.get(HEADER, "").encode(errors="replace"), list(form)
    return any(
        hmac.compare_digest(given, sign(secret, spelling, fields, hash_name).encode())
        for spelling in _spellings(url)
    )


def _spellings(url: str) -> list[str]:
    """Twilio signs some requests with the port and some without, and a socket's may end in /."""
    parts = urlsplit(url)
    host = parts.netloc.removesuffix(f":{parts.port}")
    port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    urls = [parts._replace(netloc=netloc).geturl() for netloc in (host, f"{host}:{port}")]
    return urls + [f"{each}/" for each in urls if parts.scheme.startswith("ws")]
