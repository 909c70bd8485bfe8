"""Any file is either read or refused in our own words, and an export reads back as it was."""

import csv
import io
import re
import zipfile
from datetime import timedelta

import openpyxl
import pytest
from hypothesis import strategies as st
from pydantic_core import to_json

from gateway.roster.exporting import export_roster
from gateway.roster.importing import import_roster
from memory.basics import now
from memory.errors import BadInput
from tests.support.fuzzing import for_all, texts
from tests.support.running import MAY

ROW = {
    "Name": "Renée Müller",
    "Phone": "(202) 555-0123",
    "Other phones": "202-555-0177 ext 4",
    "Time zone": "Eastern",
    "Language": "English",
    "Call time": "9am",
    "Consent": "2024-03-04",
    "Allergies": "Penicillin; 青霉素过敏",
    "Medicines": "amlodipine 5 mg at 8am and 8:30pm on Mon until 2099-03-04",
    "Remind by": "text",
    "Status": "away",
    "Away until": f"{now() + timedelta(days=30):%d %B %Y}",
    "Address": "1 Elm St",
    "Notes": "Deaf",
    "Persona": "",
    "Kinline id": "",
    "Contact 1 name": "Susan",
    "Contact 1 phone": "202-555-0145",
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gb18030", "big5", "cp1252"]
NAMED = [None, *ENCODINGS, "hex", "idna", "punycode", "utf-7", "unicode_escape", "\0", "none"]
PIECES = [*" ,;:'\"=+-@.\t\n\r\x0b\x1c\x85\u200b\ufeff", "0", "0.", "24", "am", "点", "at", "n/a"]
PIECES += ["ext", "until", "0000-00-00", "9999-12-31", "_x000D_", "#N/A", "May", "e\u0301", "??"]
FOREIGN = re.compile("invalid literal|set_int_max|could not convert|codec|Error")

pieced = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)
cells = texts | pieced | st.sampled_from([*ROW, *ROW.values(), "9" * 5000, "\\ud83d", "+2D0-"])


@st.composite
def tables(draw, extra=cells):
    rows = [list(ROW), list(ROW.values())]
    for _ in range(draw(st.integers(0, 3))):
        row, at = rows[draw(st.integers(0, 5)) < 5], draw(st.integers(0, len(ROW) - 1))
        new, old = draw(extra), row[at]
        if isinstance(new, str) and isinstance(old, str) and draw(st.booleans()):
            cut = draw(st.integers(0, len(old)))
            new = old[:cut] + new + old[cut:]
        row[at] = new
    return rows


def as_csv(rows, encoding="utf-8", delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode(encoding, "replace")


def as_xlsx(rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@st.composite
def damaged(draw, files):
    raw = draw(files)
    at = draw(st.integers(0, 10_000)) % (len(raw) + 1)
    return raw[:at] + draw(st.binary(max_size=3)) + raw[at + draw(st.integers(0, 3)) :]


@st.composite
def damaged_inside(draw, workbook):
    """Damage to the archive itself gets no further than its checksums."""
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(saved, "w") as new:
        parts = ["worksheets/sheet1", "workbook", "styles"]
        chosen = f"xl/{draw(st.sampled_from(parts))}.xml"
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, draw(damaged(st.just(part))) if name == chosen else part)
    return saved.getvalue()


@pytest.fixture
def records(kinline):
    return kinline.gateway.records


async def test_a_file_is_read_or_refused(records):
    csvs = st.builds(as_csv, tables(), st.sampled_from(ENCODINGS), st.sampled_from(",;\t|"))
    typed = st.floats() | st.integers() | st.booleans() | st.datetimes() | st.timedeltas()
    workbook = as_xlsx([list(ROW), list(ROW.values())])
    workbooks = tables(typed | st.times() | st.just("=A1")).map(as_xlsx)
    files = st.one_of(
        st.tuples(csvs, st.none()),
        st.tuples(csvs | damaged(csvs) | st.binary(), st.sampled_from(NAMED)),
        st.tuples(workbooks | damaged(st.just(workbook)) | damaged_inside(workbook), st.none()),
    )
    assert (await import_roster(records, workbook, dry_run=True))["created"] == 1
    read = []

    async def check(example):
        raw, encoding = example
        try:
            read.append(await import_roster(records, raw, dry_run=True, encoding=encoding))
        except BadInput as error:
            assert not FOREIGN.search(str(error)) and to_json([str(error), error.details])
        else:
            assert to_json(read[-1])

    await for_all(files, check, 100)
    assert read


async def test_an_export_reads_back_the_same_and_changes_nothing(kinline, records):
    words = pieced.map(lambda text: f"{text}x") | pieced | st.text(min_size=1, max_size=8)
    # What looks garbled is refused on purpose, wherever it has come from.
    words = words.filter(lambda text: "??" not in text and "\ufffd" not in text)
    people = st.fixed_dictionaries(
        {
            "display_name": words,
            "address": words,
            "notes": words,
            "key_facts": st.builds(lambda it: [{"label": "allergy", "content": it}], words),
            "medications": st.builds(lambda it: [{"name": it, "times": ["08:00"]}], words),
            "emergency_contacts": st.builds(lambda it: [{"name": it, "phone": MAY}], words),
        }
    )
    taken = []

    async def check(fields):
        status, body = await kinline.http("POST", "/v1/caller/+12025550177", fields)
        if status == 422:
            return
        taken.append(fields)
        try:
            files = [await export_roster(records.people, kind) for kind in ("csv", "xlsx")]
            for file in files:
                assert (await import_roster(records, file, dry_run=True))["unchanged"] == 1
        finally:
            await kinline.http("DELETE", f"/v1/caller/{body['caller']['id']}")

    await for_all(people, check, 15)
    assert taken
