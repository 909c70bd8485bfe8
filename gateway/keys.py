"""The admin key, and the signed tokens that open sockets and sign browsers in."""

import hashlib
import hmac
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from itsdangerous import BadData, URLSafeTimedSerializer

from gateway.files import private_folder, write_new
from gateway.settings import Settings
from memory.errors import Refused, SetupNeeded

Use = Literal["chat", "stream", "link", "session", "visitor", "doctor"]

TOKEN_SECONDS: dict[Use, int] = {
    "chat": 3600,
    "stream": 120,
    "link": 86_400,
    "session": 14 * 86_400,
    "visitor": 365 * 86_400,
    "doctor": 300,
}


def key_file(settings: Settings) -> Path:
    return settings.data_dir / "api-key"


def admin_key(settings: Settings) -> str:
    """The configured key, or else the one in the data folder, which is made on first use."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    file = key_file(settings)
    if not file.exists():
        private_folder(file.parent)
        with suppress(FileExistsError):
            write_new(file, f"kl_{secrets.token_urlsafe(32)}\n".encode())
    if key := file.read_text().strip():
        return key
    raise SetupNeeded(f"{file} is empty. Delete it, and a new key will be made.")


class Keys:
    def __init__(self, settings: Settings) -> None:
        self.admin_key = admin_key(settings)
        secret = settings.secret_key.get_secret_value() if settings.secret_key else self.admin_key
        self._tokens = URLSafeTimedSerializer(
            secret, signer_kwargs={"digest_method": hashlib.sha256, "key_derivation": "hmac"}
        )
        self.installation = _mark(secret, "installation")
        self.fingerprint = _mark(secret, self.admin_key)

    def sign(self, use: Use, claims: dict[str, Any]) -> str:
        return self._tokens.dumps(claims, salt=use)

    def verify(self, use: Use, token: str, seconds: int | None = None) -> dict[str, Any]:
        try:
            return dict(self._tokens.loads(token, max_age=seconds or TOKEN_SECONDS[use], salt=use))
        except (BadData, UnicodeError) as error:
            raise Refused(f"The {use} token is wrong or has expired.") from error


def _mark(secret: str, text: str) -> str:
    return hmac.digest(secret.encode(), text.encode(), "sha256").hex()[:16]
