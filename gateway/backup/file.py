"""A backup's file. Everything here blocks.

{"kinline_backup":1,"made_at":...}  the header, with the store's format. It is never encrypted
{"KEY":VALUE,...}                   any number of these, each in base 64 if it is encrypted
{}                                  the last of them
sha256 DIGEST                       of all before it, which tells damage from a wrong passphrase
"""

import errno
import hashlib
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nacl.exceptions import CryptoError
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_json

from gateway.backup.cipher import Decrypter, Encrypter, Encryption
from gateway.backup.keyspace import Keys
from gateway.files import sync_folder
from memory.basics import Timestamp, now
from memory.errors import BadInput
from memory.format import FORMAT

_OPENING = re.compile(rb'\{"kinline_backup":(\d{1,9}),')
_ENDING = re.compile(rb"sha256 ([0-9a-f]{64})\n")
_LONGEST_HEADER = 4096
_KEYS = TypeAdapter(Keys)


class Header(BaseModel):
    kinline_backup: int
    made_at: Timestamp
    encryption: Encryption | None


class Writer:
    """Nothing is at the path until `finish`."""

    def __init__(self, path: Path, passphrase: str | None) -> None:
        self._path, self._digest = path, hashlib.sha256()
        self._encrypter = Encrypter(passphrase) if passphrase else None
        encryption = self._encrypter.encryption if self._encrypter else None
        header = Header(kinline_backup=FORMAT, made_at=now(), encryption=encryption)
        self._header = to_json(header) + b"\n"
        with self._explaining():
            self._check_free()
            handle, name = tempfile.mkstemp(".partial", ".kinline-", path.parent)
            self._draft, self._output = Path(name), os.fdopen(handle, "wb")
            self._write(self._header)

    def add(self, keys: Keys) -> None:
        line = to_json(keys)
        if self._encrypter:
            line = self._encrypter.seal(line, self._header, last=not keys)
        with self._explaining():
            self._write(line + b"\n")

    def finish(self) -> None:
        self.add({})
        with self._explaining():
            self._output.write(f"sha256 {self._digest.hexdigest()}\n".encode())
            self._output.flush()
            os.fsync(self._output.fileno())
            try:
                os.link(self._draft, self._path)
            except OSError:  # a memory stick or a shared drive may have no links
                self._check_free()
                self._draft.rename(self._path)
        with suppress(OSError):  # nor can every one flush a folder
            sync_folder(self._path.parent)

    def close(self) -> None:
        self._draft.unlink(missing_ok=True)
        with suppress(OSError):  # a full disk, which has been reported
            self._output.close()

    def _write(self, line: bytes) -> None:
        self._digest.update(line)
        self._output.write(line)

    def _check_free(self) -> None:
        if os.path.lexists(self._path):
            raise OSError(errno.EEXIST, "it exists already, and a backup overwrites nothing")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BadInput(f"Cannot write {self._path}: {error.strerror}.") from None


class Reader:
    """Made only of a file whose checksum is right. Its lines can be read more than once."""

    def __init__(self, path: Path, source: BinaryIO, passphrase: str) -> None:
        self.path, self._source = path, source
        self._header = source.readline(_LONGEST_HEADER)
        if not (opening := _OPENING.match(self._header)):
            raise BadInput(f"{path} is not a Kinline backup.", code="not_a_backup")
        if int(opening[1]) > FORMAT:
            raise self.too_new(f"is in format {int(opening[1])}, and this one reads up to {FORMAT}")
        self._end = self._check_sum()
        try:
            self.header = Header.model_validate_json(self._header)
        except ValidationError:
            raise self.damaged("its header cannot be read") from None
        encryption = self.header.encryption
        self._key = encryption.key(passphrase) if encryption else b""

    def lines(self) -> Iterator[Keys]:
        encryption = self.header.encryption
        decrypter = Decrypter(encryption, self._key) if encryption else None
        with reading(self.path):
            self._source.seek(len(self._header))
            while (place := self._source.tell()) < self._end:
                line = self._source.readline()
                try:
                    yield _KEYS.validate_json(
                        decrypter.open(line, self._header) if decrypter else line
                    )
                except (CryptoError, ValueError, zlib.error):
                    if decrypter and place == len(self._header):
                        reason = f"The passphrase is not the one that {self.path} was made with."
                        raise BadInput(reason, code="wrong_passphrase") from None
                    raise self.damaged("it has been altered") from None
        if decrypter and not decrypter.finished:
            raise self.damaged("its last part has been removed")

    def damaged(self, how: str) -> BadInput:
        return BadInput(f"{self.path} is damaged: {how}. Use another copy.", code="damaged")

    def too_new(self, how: str) -> BadInput:
        return BadInput(
            f"A newer Kinline made {self.path}: it {how}. Upgrade Kinline.", code="too_new"
        )

    def _check_sum(self) -> int:
        """Returns where the checksum's own line starts."""
        digest, end, last = hashlib.sha256(), 0, self._header
        for line in self._source:
            digest.update(last)
            end, last = end + len(last), line
        if not (ending := _ENDING.fullmatch(last)):
            reason = f"{self.path} is cut short: it lacks a backup's last line. Use another copy."
            raise BadInput(reason, code="truncated")
        if ending[1].decode() != digest.hexdigest():
            raise self.damaged("its checksum is wrong")
        return end


def is_encrypted(path: Path) -> bool:
    with reading(path), path.open("rb") as source, suppress(ValidationError):
        return bool(Header.model_validate_json(source.readline(_LONGEST_HEADER)).encryption)
    return False


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror or error}.") from None
