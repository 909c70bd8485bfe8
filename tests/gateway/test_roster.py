import csv
import io
import unicodedata
from datetime import date, datetime, time

import aiohttp
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.roster import cells
from gateway.roster.entries import Table
from gateway.roster.medicines import medication
from gateway.roster.sheets import read_rows
from memory.callers import DAYS, Medication
from memory.errors import BadInput, StoreDown
from memory.people import EVERYONE, People
from tests.support.running import HERS, KEY, MAY, everything_in

BILL = "+12025550177"
HEADINGS = ["Name", "Phone", "Time zone", "Language", "Call time", "Allergies", "Medicines"]
HEADINGS += ["Contact name", "Contact phone", "Consent"]
RENEE = ["Renée Müller", "(202) 555-0123", "Eastern", "English", "9am", "Penicillin; nuts"]
RENEE += ["amlodipine 5 mg at 8am and 8:30pm", "Susan", "202-555-0145", "Yes"]
CHEN = [["姓名", "手机号", "呼叫时间", "过敏史", "用药", "是否同意"]]
CHEN += [["陈秀兰", "13900000000", "上午9点半", "青霉素过敏", "络活喜 5mg 早上8点", "是"]]


def as_csv(rows, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def as_xlsx(rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on this workbook"])
    sheet = book.create_sheet("People")
    for row in rows:
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def entries(raw, region="US"):
    table = Table(read_rows(raw), region)
    found = [
        (e.name, e.numbers, e.fields | e.health(None) | {"consent": bool(e.fields.get("consent"))})
        for e in table.entries()
    ]
    assert not table.problems
    return found


async def upload(kinline, rows, query=""):
    return await kinline.http(
        "POST", f"/v1/roster{query}", data=rows if isinstance(rows, bytes) else as_csv(rows)
    )


async def download(kinline, kind):
    url, headers = f"{kinline.url}/v1/roster?format={kind}", {"Authorization": f"Bearer {KEY}"}
    async with aiohttp.request("GET", url, headers=headers) as response:
        return await response.read()


def counts(answer):
    return [answer[1][each] for each in ("created", "updated", "unchanged")]


@pytest.mark.parametrize(
    "saved",
    [
        as_csv([HEADINGS, RENEE], "utf-8-sig", delimiter=";"),
        as_csv([HEADINGS, RENEE], "utf-16", delimiter="\t"),
        as_csv([HEADINGS, RENEE], "utf-16-le", lineterminator="\r"),
        as_csv([HEADINGS, RENEE], "cp1252"),
        unicodedata.normalize("NFD", as_csv([HEADINGS, RENEE]).decode()).encode(),
        as_csv([["Spring roster"], [], HEADINGS, [""] * 10, RENEE, HEADINGS, []]),
        as_csv(
            [[f" {each.upper()}: " for each in HEADINGS], [RENEE[0], "2025550123.0", *RENEE[2:]]]
        ),
        as_xlsx(
            [
                ["Roster"],
                HEADINGS,
                [RENEE[0], 2025550123.0, *RENEE[2:4], time(9), *RENEE[5:9], True],
            ]
        ),
    ],
    ids=["semicolons", "utf-16", "no mark", "cp1252", "decomposed", "a title", "floats", "xlsx"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert entries(saved) == entries(as_csv([HEADINGS, RENEE]))


@pytest.mark.parametrize(
    "headings", [CHEN[0], ["name", "phone", "call time", "allergies", "medicines", "consent"]]
)
def test_chinese_in_its_own_code_page(headings):
    ((name, numbers, fields),) = entries(as_csv([headings, CHEN[1]], "gb18030"), "CN")
    assert (name, numbers[0].phone, fields["call_time"]) == ("陈秀兰", "+8613900000000", "09:30")
    assert fields["medications"] == [Medication(name="络活喜", dose="5mg", times=["08:00"])]


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (b"", "No row has the headings"),
        (b"a,b\n1,2", "No row has the headings"),
        (b'Name,Phone\n"May,2025550123\nBill,2025550177', "Row 2: a quotation mark"),
        ("Name,Phone\nRenée,2025550123".encode("mac_roman"), "encoding cannot be told"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (as_xlsx([HEADINGS])[:300], "not a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(raw, reason):
    with pytest.raises(BadInput, match=reason):
        read_rows(raw)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("9am", "09:00"),
        ("9:30 P.M.", "21:30"),
        ("12am", "00:00"),
        ("noon", "12:00"),
        ("9.30", "09:30"),
        ("09:00:00", "09:00"),
        ("0.375", "09:00"),
        ("下午3点15分", "15:15"),
        ("中午1点", "13:00"),
    ],
)
def test_times(text, wanted):
    assert cells.time_of_day(text) == wanted


@pytest.mark.parametrize(
    ("read", "text"),
    [
        *((cells.time_of_day, each) for each in ("9", "9.5", "morning", "25:00", "13pm", "9-10am")),
        *((cells.day, each) for each in ("3/4/2027", "3/4/27", "46000")),
        *((cells.zone, each) for each in ("CST", "GMT", "UTC+8")),
        *(
            (medication, each)
            for each in (
                *("aspirin at 8", "aspirin 8:5", "8am", "阿司匹林 八点", "paracetamol every 6h"),
                *(
                    "warfarin 5mg 6pm except Sunday",
                    "warfarin, not Sunday 6pm",
                    "华法林 除周日 晚6点",
                ),
                *("digoxin 8am every other Monday", "iron every other day 8am", "铁剂 隔天 早8点"),
                *("methotrexate weekly 9am", "alendronate 8am once a week", "iron 8am on weekdays"),
                *("安定 1片 晚12点", "安定 晚上1点", "insulin 10 units 8am 6 units 6pm"),
                *("metformin 500mg 8am, aspirin 75mg 6pm", "metformin 8am, aspirin 75mg"),
                *("warfarin skip Sunday 6pm", "华法林 18:00 周日停", "methotrexate 1x/week 9am"),
                *("humira every 2 weeks on Friday at 9am", "iron QOD 8am", "warfarin MWF 6pm"),
                *("华法林 晚上6点 每周一、三、五", "阿仑膦酸 早上7点 每周一次", "二甲双胍 早晚8点"),
                *("zopiclone 9:00 at night", "安定 睡前9点", "iron 8 and 10pm", "iron 0800, 2000"),
                *("warfarin Mon 8am, Thu 6pm", "iron between 8am and 9am"),
                "iron " + "," * 2000,
            )
        ),
        (cells.consent, "maybe"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text):
    with pytest.raises(ValueError, match=r"write|use|not a time|no name"):
        read(text)


@given(
    st.builds(
        Medication,
        name=st.sampled_from(["Vitamin B12", "二甲双胍", "co-codamol"]),
        dose=st.sampled_from([None, "2.5 mg", "1 tablet with food"]),
        times=st.lists(st.times().map("{:%H:%M}".format), unique=True, max_size=3).map(sorted),
        days=st.sets(st.sampled_from(DAYS)).map(
            lambda days: [each for each in DAYS if each in days]
        ),
        start=st.sampled_from([None, date(2027, 1, 2)]),
        end=st.sampled_from([None, date(2027, 3, 4)]),
    )
)
def test_a_medicine_reads_back_as_it_was_written(medicine):
    assert medication(medicine.described) == medicine


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("warfarin 5mg at 6pm Mon-Wed", "warfarin 5mg at 18:00 on Mon, Tue, Wed"),
        ("warfarin (6pm, Saturday to Monday)", "warfarin at 18:00 on Mon, Sat, Sun"),
        ("华法林 周一至周三 晚6点", "华法林 at 18:00 on Mon, Tue, Wed"),
        ("methotrexate 10mg weekly 9am every Monday", "methotrexate 10mg weekly at 09:00 on Mon"),
        ("iron 1 tablet 8am/8pm, with food", "iron 1 tablet with food at 08:00, 20:00"),
        ("iron 8am with food until 2027-03-04", "iron with food at 08:00 until 2027-03-04"),
        ("iron at 8am, take 2 tablets", "iron take 2 tablets at 08:00"),
        ("iron 8am, 12 noon, 6pm, do not crush", "iron do not crush at 08:00, 12:00, 18:00"),
        ("健脾除湿丸 6g 早8点及晚6点", "健脾除湿丸 6g at 08:00, 18:00"),
        (
            "iron 8am (from 2027-03-01 to 2027-03-08)",
            "iron at 08:00 from 2027-03-01 until 2027-03-08",
        ),
        ("paracetamol 500mg every 6 hours", "paracetamol 500mg every 6 hours"),
    ],
)
def test_a_medicine_as_people_write_it(text, read):
    assert medication(text).described == read


@pytest.mark.parametrize("nothing", ["None", "NKDA", "无"])
def test_none_is_no_allergy_and_no_medicine(nothing):
    rows = [["name", "phone", "allergies", "medicines"], ["May", MAY, nothing, nothing]]
    ((_, _, fields),) = entries(as_csv(rows))
    assert fields["key_facts"] == fields["medications"] == []


async def test_a_second_number_can_become_the_main_one(kinline):
    for phones in ([MAY, BILL], [BILL, MAY]):
        await upload(kinline, [["name", "phone", "other phones"], ["May", *phones]])
        assert (await kinline.get(HERS))["caller"]["phone"] == phones[0]


@pytest.mark.parametrize("other", [BILL, "+12025550188"])
async def test_a_blank_phone_leaves_the_main_number_as_it_is(kinline, other):
    await upload(kinline, [["name", "phone", "other phones"], ["May", MAY, BILL]])
    row = ["May", "", other, (await kinline.get(HERS))["caller"]["id"]]
    await upload(kinline, [["name", "phone", "other phones", "Kinline id"], row])
    caller = (await kinline.get(HERS))["caller"]
    assert caller["phone"] == MAY and other in caller["other_handles"]


@pytest.mark.parametrize(("phone", "told"), [("202-555-0145", "Susan Lee"), (BILL, "Susan")])
async def test_the_family_note_follows_a_renamed_contact_and_no_stranger(kinline, phone, told):
    headings = ["name", "phone", "contact", "contact phone"]
    await upload(kinline, [headings, ["May", MAY, "Susan", "202-555-0145"]])
    await kinline.post(HERS, family_note={"to": ["Susan"]})
    await upload(kinline, [headings, ["May", MAY, "Susan Lee", phone]])
    assert (await kinline.get(HERS))["caller"]["family_note"]["to"] == [told]


async def test_an_id_with_no_record_does_not_make_an_export_repeat_anybody(kinline, store):
    await store.run("ZADD", EVERYONE, 0, "person_gone")
    await kinline.enrol()
    assert len(entries(await download(kinline, "csv"))) == 1


async def test_importing_twice_changes_nothing(kinline, store):
    rows = [
        [*HEADINGS, "Shoe size"],
        [*RENEE, "5"],
        RENEE,
        ["Bill", "+8613900000000", "", "", "10am"],
    ]
    dry = await upload(kinline, rows, "?dry_run=true")
    assert counts(dry) == [2, 0, 0] and dry[1]["ignored_columns"] == ["Shoe size"]
    assert (await kinline.get("/v1/callers"))["callers"] == []

    await upload(kinline, rows)
    renee, bill = sorted((await kinline.get("/v1/callers"))["callers"], key=lambda c: c["phone"])
    assert (renee["timezone"], renee["call_time"], bill["timezone"]) == (
        "America/New_York",
        "09:00",
        "Asia/Shanghai",
    )
    assert renee["consent"]["how"] == "roster" and bill["consent"] is None
    assert renee["medications"][0]["times"] == ["08:00", "20:30"]
    assert "nuts" in await kinline.context()

    def people(held):
        return {key: value for key, value in held.items() if ":person:" in key}

    await kinline.catch_up()  # the scheduler writes to each new person once
    before = people(await everything_in(store))
    assert counts(await upload(kinline, rows)) == [0, 0, 2]
    assert people(await everything_in(store)) == before


async def test_every_bad_cell_is_named_and_nothing_is_written(kinline):
    status, body = await upload(
        kinline,
        as_xlsx(
            [
                ["Name", "Phone", "Call time", "Contact name"],
                ["May", "202-555-0123"],
                ["Chen", "1.39E+10"],
                ["", "202-555-0177", "3:00"],
                ["Ann", "202-555-0178", "3:00"],
                ["Joe", "202-555-0179", "", "Sue", "stray"],
                ["=A2", "202-555-0180"],
                ["May", "202-555-0123", "10am"],
            ]
        ),
    )
    assert (
        status == 422 and "Row 3, Phone: " in body["error"] and "digits are lost" in body["error"]
    )
    assert {(each["row"], each["column"]) for each in body["problems"]} == {
        *((3, "Phone"), (4, "Name"), (5, "Call time"), (6, "column 5"), (6, "Contact phone")),
        *((7, "Name"), (8, "Name")),
    }
    assert (await kinline.get("/v1/callers"))["callers"] == []


async def test_two_names_share_a_number_and_a_new_name_does_not_take_one_over(kinline):
    await kinline.enrol(
        emergency_contacts=[{"name": "Sue", "phone": "+12025550145", "do_not_notify": True}]
    )
    status, body = await upload(kinline, [["Name", "Phone"], ["Bill", MAY]])
    assert status == 422 and "it belongs to May" in body["error"]
    rows = [["Name", "Phone", "Contact", "Contact phone"], ["May Carter", MAY, "Sue", "2025550145"]]
    assert counts(await upload(kinline, rows)) == [0, 1, 0]
    assert (await kinline.get(HERS))["caller"]["emergency_contacts"][0]["do_not_notify"]
    for outcome in ([1, 0, 1], [0, 0, 2]):
        assert counts(await upload(kinline, [*rows, ["Bill Carter", MAY]])) == outcome
    assert len((await kinline.http("GET", HERS))[1]["ids"]) == 2


async def test_an_interrupted_import_resumes(kinline, monkeypatch):
    rows = [["Name", "Phone", "Second phone"]]
    rows += [[f"Person {n}", f"+1202555{1000 + n // 2}", f"+1202556{1000 + n}"] for n in range(240)]
    readdress, calls = People.readdress, []

    async def failing(*arguments, **options):
        calls.append(None)
        if len(calls) == 140:
            raise StoreDown("It has gone.")
        return await readdress(*arguments, **options)

    monkeypatch.setattr(People, "readdress", failing)
    assert (await upload(kinline, rows))[0] == 503
    assert counts(await upload(kinline, rows)) == [40, 1, 199]
    assert counts(await upload(kinline, rows)) == [0, 0, 240]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
async def test_an_export_runs_no_formula_and_imports_back_unchanged(kinline, kind):
    await upload(kinline, [HEADINGS, RENEE])
    medicine = {"name": "Sun cream", "dose": "at 8", "days": ["mon"]}
    await kinline.enrol(
        "+12025550177",
        display_name="=1+1",
        notes="@SUM(A1)\n-2",
        medications=[medicine],
        status="away",
        away_until="2027-03-04",
    )
    await kinline.enrol(
        "user:web",
        display_name="'+web",
        key_facts=[{"label": "过敏", "content": "Nuts; all kinds"}],
    )
    saved = await download(kinline, kind)
    if kind == "csv":
        found = [cell for row in csv.reader(io.StringIO(saved.decode("utf-8-sig"))) for cell in row]
        assert "'=1+1" in found and not [cell for cell in found if cell.startswith(tuple("=+-@"))]
    else:
        sheet = openpyxl.load_workbook(io.BytesIO(saved)).active
        assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s"}
    assert counts(await upload(kinline, saved)) == [0, 0, 3]


async def test_the_commands(commands):
    (commands.folder / "people.csv").write_bytes(as_csv(CHEN, "gb18030"))
    status, output = await commands.run("import", "people.csv", "--dry-run", region="CN")
    assert status == 0 and "陈秀兰  +8613900000000" in output and "Nothing was written" in output
    status, output = await commands.run("import", "people.csv")
    assert status == 1 and "Row 2, 手机号: " in output and "Traceback" not in output
    assert "1 created" in (await commands.run("import", "people.csv", region="CN"))[1]
    assert (await commands.run("export", "out.xlsx"))[0] == 0
    assert entries((commands.folder / "out.xlsx").read_bytes())[0][0] == "陈秀兰"


def test_a_date_cell():
    rows = [["Name", "Phone", "Away until"], ["May", MAY, datetime(2027, 3, 4)]]  # noqa: DTZ001
    assert entries(as_xlsx(rows))[0][2]["away_until"] == date(2027, 3, 4)


@pytest.mark.parametrize("text", ["4 Mar 2027", "4-Mar-2027", "March 4, 2027"])
def test_a_date_with_its_month_spelt_out_is_not_in_doubt(text):
    assert str(cells.day(text)) == "2027-03-04"
