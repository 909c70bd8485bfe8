import pytest

from gateway.alerts.replies import read_reply
from memory.confidential import without_codes, without_named_codes

CODES = ["4821"]


@pytest.mark.parametrize(
    "words",
    [
        "4821",
        "4821 on my way",
        "Got it 4821",
        "ok thanks",
        "Yes I'll take it",
        "1",
        "收到４８２１",
        "好的，我马上去",
    ],
)
def test_a_natural_reply_takes_an_alert(words):
    assert read_reply(words, CODES).wish == "take"


@pytest.mark.parametrize(
    "words",
    [
        *("", "OK?", "ok 👎", "ok but I can't go", "4821 I can't, ring Ben", "9999", "48210"),
        *(
            "Done nothing yet, I can't get there",
            "4821 done? is she ok",
            "4821 完成不了",
            "完成不了，我在外地",
        ),
    ],
)
def test_a_doubtful_reply_does_nothing(words):
    assert read_reply(words, CODES).wish is None


@pytest.mark.parametrize(
    ("words", "outcome"),
    [
        ("4821 DONE visited, not hurt", "visited, not hurt"),
        ("Done 4821: left at 0315", "left at 0315"),
        ("4821 已完成 已上门", "已上门"),
    ],
)
def test_done_resolves_the_alert_that_it_names(words, outcome):
    assert read_reply(words, CODES) == ("resolve", "4821", outcome)


@pytest.mark.parametrize(
    ("words", "left"),
    [
        ("I've fallen, the door code is rose two", "I've fallen, the door code is [withheld]"),
        ("It's 4, 4, 7, 1", "It's [withheld]"),
        ("press four four seven one on the box", "press [withheld] on the box"),
        ("我摔倒了，四四七一", "我摔倒了，[withheld]"),
        ("I took 5000 mg at 3 and rang 911", "I took 5000 mg at 3 and rang 911"),
    ],
)
def test_only_the_code_is_kept_out_of_a_page(words, left):
    assert without_codes(words) == left


@pytest.mark.parametrize(
    "address", ["Key safe 4471, 1200 Elm Rd", "1200 Elm Rd, keypad: 4471", "幸福路1200号，门禁4471"]
)
def test_an_address_keeps_its_house_number_and_loses_its_code(address):
    assert without_named_codes(address) == address.replace("4471", "[withheld]")
