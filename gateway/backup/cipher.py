"""Encrypts a backup's lines with libsodium: an Argon2id key, and a secretstream. This blocks."""

import base64
import secrets
import unicodedata
import zlib

from nacl import bindings as sodium
from nacl.pwhash import argon2id
from pydantic import BaseModel, Field

PASSES, MEMORY_BYTES = argon2id.OPSLIMIT_MODERATE, argon2id.MEMLIMIT_MODERATE

_MESSAGE = sodium.crypto_secretstream_xchacha20poly1305_TAG_MESSAGE
_FINAL = sodium.crypto_secretstream_xchacha20poly1305_TAG_FINAL


class Encryption(BaseModel):
    """All that is needed to decrypt, but for the passphrase."""

    salt: str = Field(pattern="^[0-9a-f]{32}$")
    passes: int = Field(ge=1, le=16)
    memory_bytes: int = Field(ge=argon2id.MEMLIMIT_MIN, le=argon2id.MEMLIMIT_SENSITIVE)
    stream: str = Field(pattern="^[0-9a-f]{48}$")

    def key(self, passphrase: str) -> bytes:
        return _key(passphrase, bytes.fromhex(self.salt), self.passes, self.memory_bytes)


class Encrypter:
    def __init__(self, passphrase: str) -> None:
        salt = secrets.token_bytes(argon2id.SALTBYTES)
        self._state = sodium.crypto_secretstream_xchacha20poly1305_state()
        stream = sodium.crypto_secretstream_xchacha20poly1305_init_push(
            self._state, _key(passphrase, salt, PASSES, MEMORY_BYTES)
        )
        self.encryption = Encryption(
            salt=salt.hex(), passes=PASSES, memory_bytes=MEMORY_BYTES, stream=stream.hex()
        )

    def seal(self, content: bytes, header: bytes, *, last: bool) -> bytes:
        sealed = sodium.crypto_secretstream_xchacha20poly1305_push(
            self._state, zlib.compress(content, 1), header, _FINAL if last else _MESSAGE
        )
        return base64.b64encode(sealed)


class Decrypter:
    def __init__(self, encryption: Encryption, key: bytes) -> None:
        self._state = sodium.crypto_secretstream_xchacha20poly1305_state()
        sodium.crypto_secretstream_xchacha20poly1305_init_pull(
            self._state, bytes.fromhex(encryption.stream), key
        )
        self.finished = False

    def open(self, line: bytes, header: bytes) -> bytes:
        """Raises CryptoError or ValueError."""
        content, tag = sodium.crypto_secretstream_xchacha20poly1305_pull(
            self._state, base64.b64decode(line), header
        )
        self.finished = tag == _FINAL
        return zlib.decompress(content)


def _key(passphrase: str, salt: bytes, passes: int, memory_bytes: int) -> bytes:
    # Two keyboards may spell one accented letter in two ways.
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape")
    size = sodium.crypto_secretstream_xchacha20poly1305_KEYBYTES
    return argon2id.kdf(size, typed, salt, opslimit=passes, memlimit=memory_bytes)
