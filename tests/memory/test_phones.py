import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.errors import BadNumber, WithheldNumber
from memory.phones import read_phone


@pytest.mark.parametrize(
    ("typed", "region", "e164"),
    [
        ("(415) 555-0142", "US", "+14155550142"),
        ("415.555.0142", "US", "+14155550142"),
        ("1 415 555 0142 (home)", "US", "+14155550142"),
        ("\u202a+1 415\u00a0555 0142\u202c", None, "+14155550142"),
        ("+15559876543", None, "+15559876543"),
        ("0161 496 0777", "GB", "+441614960777"),
        ("+44 (0)161 496 0777", "US", "+441614960777"),
        ("00441614960777", None, "+441614960777"),
        ("00441614960777", "US", "+441614960777"),
        ("儿子 １３８ ００１３ ８０００", "CN", "+8613800138000"),
        ("13800138000.0", "CN", "+8613800138000"),
        ("'+14155550142", "GB", "+14155550142"),
        ('="01614960777"', "GB", "+441614960777"),
        ("tel:+1-415-555-0142", None, "+14155550142"),
        ('"Flat 3" <sip:+14155550142@pbx.example.org>;tag=9', "GB", "+14155550142"),
        ("441614960777@s.whatsapp.net", "US", "+441614960777"),
        ("whatsapp:+5213312345678", None, "+523312345678"),
        ("whatsapp:+552198765432", None, "+5521998765432"),
    ],
)
def test_a_number_is_read_however_it_is_written(typed, region, e164):
    assert read_phone(typed, region) == (e164, None)


@pytest.mark.parametrize(
    "typed", ["415-555-0142 x204", "tel:+14155550142;ext=204", "4155550142转204"]
)
def test_an_extension_is_kept(typed):
    assert read_phone(typed, "US") == ("+14155550142", "204")


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("", "no digits"),
        ("the usual", "no digits"),
        ("555-0142", "no area code"),
        ("+1 415 555", "too short"),
        ("13800138000", "no such number exists in US"),
        ("441614960777", r"start with \+"),
        ("+999 1234 5678", "country code is unknown"),
        ("4.15556E+09", "digits are lost"),
        ("415-555-0142 / 415-555-0143", "more than one"),
        ("415-555-0142 or 415-555-0143", "more than one"),
        ("client:nurse4155550142", "not a phone number"),
        ("14155550142@lid", "not a phone number"),
        ("911", "emergency number"),
        ("+10000000000", "all zeros"),
        ("4" * 5000, "too long"),
    ],
)
def test_a_doubtful_number_is_refused_with_the_reason(typed, reason):
    with pytest.raises(BadNumber, match=reason):
        read_phone(typed, "US")


@pytest.mark.parametrize(
    "typed", ["Anonymous", "RESTRICTED", "sip:anonymous@example.org", "+266696687", "737-874-2833"]
)
def test_a_placeholder_for_a_withheld_number_is_nobody(typed):
    with pytest.raises(WithheldNumber):
        read_phone(typed, "US")


@given(st.text() | st.text("0123456789+ -().x#;:@"), st.sampled_from(["US", "CN", "IT", None]))
def test_any_text_is_refused_or_gives_a_number_that_reads_back_the_same(typed, region):
    try:
        e164 = read_phone(typed, region).e164
    except BadNumber:
        return
    assert read_phone(e164, None).e164 == e164
