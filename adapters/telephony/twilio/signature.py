"""X-Twilio-Signature: an HMAC of the URL that Twilio asked for, and of the form that it sent."""

import base64
import hmac
from collections.abc import Iterable
from urllib.parse import urlsplit

HEADER = "X-Twilio-Signature"

Form = Iterable[tuple[str, str]]


def sign(auth_token: str, url: str, form: Form = ()) -> str:
    text = url + "".join(name + value for name, value in sorted(set(form)))
    digest = hmac.digest(auth_token.encode(), text.encode(errors="replace"), "sha1")
    return base64.b64encode(digest).decode()


def is_signed(signature: str, auth_token: str, url: str, form: Form = ()) -> bool:
    given, fields = signature.encode(errors="replace"), list(form)
    return any(
        hmac.compare_digest(given, sign(auth_token, spelling, fields).encode())
        for spelling in _spellings(url)
    )


def _spellings(url: str) -> list[str]:
    """Twilio signs some requests with the port and some without, and a socket's may end in /."""
    parts = urlsplit(url)
    host = parts.netloc.removesuffix(f":{parts.port}")
    port = parts.port or (443 if parts.scheme in ("https", "wss") else 80)
    urls = [parts._replace(netloc=netloc).geturl() for netloc in (host, f"{host}:{port}")]
    return urls + [f"{each}/" for each in urls if parts.scheme.startswith("ws")]
