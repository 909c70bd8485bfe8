"""A CSV or xlsx file as rows of text, however it was saved. Everything here blocks."""

import codecs
import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import islice

from gateway.roster.vocabulary import column
from memory.errors import BadInput
from memory.text import HAN, fold

Rows = list[list[str]]

LARGEST = 32 * 2**20  # bytes
UNCALCULATED = "\0formula"  # stands for a formula whose result was not saved

_LARGEST_UNPACKED, _MOST_ROWS, _MOST_COLUMNS = 256 * 2**20, 100_000, 100
_HEADINGS_WITHIN = 30  # rows
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# These can give half a character, which cannot be stored, or take hours over a large file.
_NOT_FOR_FILES = ("utf-7", "unicode-escape", "raw-unicode-escape", "punycode", "idna")
_STRAY_CAPITAL = re.compile(r"[a-z][ŽŠŒŸƒ†‡ˆ‰˜]|[Ã][\x80-\xbf]")
_DEFUSED = re.compile(r"\A'(?=\s*'*[=+\-@])")  # as an export marks what could run as a formula
_NO_HEADINGS = (
    "No row has the headings Name and Phone (or 姓名 and 电话). Only those two are needed."
)


def read_rows(raw: bytes, encoding: str | None = None) -> Rows:
    """All of them, so that each keeps the number that a spreadsheet shows for it."""
    if len(raw) > LARGEST:
        raise BadInput(f"The file is over {LARGEST // 2**20} MiB.")
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput("This is an old .xls file, or has a password. Save it as .xlsx or CSV.")
    rows = _from_xlsx(raw) if raw.startswith(b"PK\x03\x04") else _from_csv(_decode(raw, encoding))
    if len(rows) > _MOST_ROWS:
        raise BadInput(f"The file has over {_MOST_ROWS:,} rows. Split it.")
    return rows


def headings_at(rows: Iterable[list[str]]) -> int | None:
    """There may be a title above them."""
    for index, row in enumerate(islice(rows, _HEADINGS_WITHIN)):
        fields = {found[0] for cell in row if (found := column(cell))}
        if "phone" in fields and fields & {"name", "first_name", "last_name"}:
            return index
    return None


def _decode(raw: bytes, encoding: str | None) -> str:
    try:
        if encoding and codecs.lookup(encoding).name in _NOT_FOR_FILES:
            raise LookupError
        return raw.decode(encoding or _encoding_of(raw)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise BadInput(
            f"The file is not all {encoding or 'in one encoding'}: byte {error.start + 1} is not. "
            "Save it again as CSV UTF-8."
        ) from None
    except (LookupError, ValueError):
        raise BadInput(f"There is no encoding {encoding!r}.") from None


def _encoding_of(raw: bytes) -> str:
    """A wrong code page reads without error and garbles every name, so a doubt is refused."""
    if marked := next((name for mark, name in _MARKS.items() if raw.startswith(mark)), None):
        return marked
    if (start := raw[:400]).count(0) > 2 and start.count(0) > len(start) / 50:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    with suppress(UnicodeError):
        raw.decode()
        return "utf-8"
    for name in ("gb18030", "big5"):
        with suppress(UnicodeError):
            if _is_chinese(raw.decode(name)):
                return name
    with suppress(UnicodeError):
        text = raw.decode("cp1252")
        if not (_STRAY_CAPITAL.search(text) or re.search(r"[^\x00-\x7f]{4}", text)):
            return "cp1252"
    raise BadInput(
        "The file's encoding cannot be told. Name it, as in --encoding gb18030 or "
        "--encoding cp1252, or save the file again as CSV UTF-8."
    )


def _is_chinese(text: str) -> bool:
    """Read in the wrong code page, it would be rare characters, or single ones inside words."""
    found = "".join(re.findall(rf"{HAN.pattern}{{2,}}", text))
    common = sum(_is_common(each) for each in found)
    return bool(found) and common >= 0.8 * len(HAN.findall(text))


def _is_common(character: str) -> bool:
    """In the first level of GB 2312, as it stands or once simplified."""
    return b"\xb0" <= fold(character).encode("gb2312", "ignore")[:1] <= b"\xd7"


def _from_csv(text: str) -> Rows:
    for delimiter in ",;\t|":
        with suppress(csv.Error):
            if headings_at(_reader(text, delimiter, strict=False)) is not None:
                break
    else:
        raise BadInput(_NO_HEADINGS)
    rows: Rows = []
    try:
        rows.extend(islice(_reader(text, delimiter, strict=True), _MOST_ROWS + 1))
    except csv.Error as error:
        raise BadInput(
            f"Row {len(rows) + 1}: a quotation mark is out of place ({error})."
        ) from None
    return [[_DEFUSED.sub("", cell) for cell in row] for row in rows]


def _reader(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=strict)


def _from_xlsx(raw: bytes) -> Rows:
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as packed:
            if sum(each.file_size for each in packed.infolist()) > _LARGEST_UNPACKED:
                raise BadInput("The workbook is too large once unpacked.")
            parts = (name for name in packed.namelist() if "worksheets/" in name)
            has_formulas = any(re.search(rb"<f[ >]", packed.read(name)) for name in parts)
        sheets = _sheets(raw, results=True)
        written = _sheets(raw, results=False) if has_formulas else sheets
    except BadInput:
        raise
    except Exception as error:  # openpyxl raises whatever its parsers do
        raise BadInput("The file is not a workbook that can be read. Save it again.") from error
    rosters = [name for name, rows in sheets.items() if headings_at(rows) is not None]
    if not rosters:
        raise BadInput(_NO_HEADINGS)
    if len(rosters) > 1:
        raise BadInput(f"The sheets {', '.join(rosters)} each hold a roster. Keep one in the file.")
    return [
        [cell or (formula and UNCALCULATED) for cell, formula in zip(*pair, strict=False)]
        for pair in zip(sheets[rosters[0]], written[rosters[0]], strict=False)
    ]


def _sheets(raw: bytes, *, results: bool) -> dict[str, Rows]:
    import openpyxl  # it is slow to import, and few commands need it

    with warnings.catch_warnings(action="ignore"):  # about styles and the like
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=results)
        found = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs save them wrong
            rows = islice(sheet.iter_rows(values_only=True), _MOST_ROWS + 1)
            found[sheet.title] = [list(map(_text, row[:_MOST_COLUMNS])) for row in rows]
    return found


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, timedelta) and value.days == 0:
        value = (datetime.min + value).time()  # noqa: DTZ901 - it is a time of day
    if isinstance(value, datetime):
        value = value.time() if value.year < 1905 else value.date()
    if isinstance(value, time):
        return f"{value:%H:%M}"
    return "" if value is None else str(value)
