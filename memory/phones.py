"""Phone numbers, from however they were typed or sent, to E.164.

A wrong guess rings a stranger or opens a stranger's memory, so anything doubtful is refused.
"""

import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

import phonenumbers
from phonenumbers import NumberParseException, PhoneNumber, ValidationResult

from memory.basics import shorten
from memory.errors import BadNumber, WithheldNumber
from memory.text import normalised

_LONGEST = 250
_WITHHELD_WORDS = {"anonymous", "blocked", "private", "restricted", "unavailable", "unknown"}
# Carriers also spell those words on a keypad, and one of the results is a valid US number.
_WITHHELD_DIGITS = {"266696687", "2562533", "7378742833", "86282452253", "8656696"}
_WRONG_LENGTH = {
    ValidationResult.TOO_SHORT: "it is too short",
    ValidationResult.TOO_LONG: "it is too long",
    ValidationResult.IS_POSSIBLE_LOCAL_ONLY: "it has no area code",
    ValidationResult.INVALID_LENGTH: "it has the wrong number of digits",
}


class Phone(NamedTuple):
    e164: str
    extension: str | None = None


def read_phone(typed: str, region: str | None) -> Phone:
    """Read one number. `region` is the country assumed when it has no `+`."""
    try:
        number = _parse(_unwrap(typed), region)
    except BadNumber as error:
        raise type(error)(f"Cannot use the number {shorten(typed, 40)!r}: {error}.") from None
    e164 = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return Phone(e164, number.extension or None)


def read_field(typed: str, region: str, field: str) -> Phone:
    """As `read_phone`, with an error that names the field."""
    try:
        return read_phone(typed, region)
    except BadNumber as error:
        raise type(error)(f"{field}: {error}") from None


def country_of(e164: str | None) -> str | None:
    return phonenumbers.region_code_for_number(phonenumbers.parse(e164)) if e164 else None


def _unwrap(typed: str) -> str:
    """Take the number out of what spreadsheets, SIP and WhatsApp put round it."""
    if len(typed) > _LONGEST:
        raise BadNumber("it is too long")
    text = normalised(typed).strip()
    text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    if sip := re.search(r"sips?:([^@;>]*)", text, re.IGNORECASE):
        text = sip[1]
    elif whatsapp := re.fullmatch(r"(\d+)@(?:s\.whatsapp\.net|c\.us)", text):
        text = "+" + whatsapp[1]
    elif "@" in text or text.lower().startswith("client:"):
        raise BadNumber("it is an app or e-mail address, not a phone number")
    text = text.removeprefix("whatsapp:").lstrip("'=").strip('"')
    if re.fullmatch(r"\d([.,]\d+)?e\+?\d+", text, re.IGNORECASE):
        raise BadNumber("a spreadsheet has rounded it and digits are lost; type it again as text")
    text = re.sub(r"^(\+?\d+)\.0+$", r"\1", text)
    return re.sub("转|轉|分机|分機", " ext ", text)


def _parse(text: str, region: str | None) -> PhoneNumber:
    digits = phonenumbers.normalize_digits_only(text)
    if text.lower() in _WITHHELD_WORDS or digits.removeprefix("1") in _WITHHELD_DIGITS:
        raise WithheldNumber("it stands for a withheld caller ID, not a person")
    if not digits:
        raise BadNumber("it has no digits")
    if len(digits) >= 14 and re.search(r"\d{4}\s*([/,;、&]|or|and)\s*[+(]?\d{3}", text):
        raise BadNumber("it holds more than one number; give one")
    if region and phonenumbers.is_emergency_number(text, region):
        raise BadNumber("it is an emergency number")
    if re.match(r"\D*\+", text) or "phone-context=+" in text:
        return _international(text)
    return _national(text, region)


def _international(text: str) -> PhoneNumber:
    """With a `+`, the right length is enough: new ranges reach callers before they reach us."""
    number = _modernise(_library_parse(text, None))
    if reason := _WRONG_LENGTH.get(phonenumbers.is_possible_number_with_reason(number)):
        raise BadNumber(reason)
    return number


def _national(text: str, region: str | None) -> PhoneNumber:
    """Without a `+` the country is a guess, so the number must be one that is really in use."""
    readings = [(text, region)] if region else []
    # Most countries dial 00 for +.
    with_plus = [("+" + text[2:], None)] if text.startswith("00") else []
    for reading in readings + with_plus:
        with suppress(BadNumber):
            if phonenumbers.is_valid_number(number := _library_parse(*reading)):
                return number
    if region is None:
        raise BadNumber("it has no country code; start it with +")
    length = phonenumbers.is_possible_number_with_reason(_library_parse(text, region))
    reason = _WRONG_LENGTH.get(length, "no such number exists")
    raise BadNumber(f"{reason} in {region}; for another country, start with + and its code")


def _library_parse(text: str, region: str | None) -> PhoneNumber:
    # The library would turn a trailing word such as "home" into keypad digits.
    text = re.sub(r"(?<=\d)\s*\(?[^\W\d_]{3,}\)?$", "", text)
    try:
        number = phonenumbers.parse(text, region)
    except NumberParseException as error:
        unknown_country = error.error_type == NumberParseException.INVALID_COUNTRY_CODE
        reason = "its country code is unknown" if unknown_country else "it is not a phone number"
        raise BadNumber(reason) from error
    if not number.national_number:
        raise BadNumber("it is all zeros")
    return number


def _modernise(number: PhoneNumber) -> PhoneNumber:
    """WhatsApp still uses retired mobile forms for Mexico and Brazil. Calls use the new ones."""
    national = str(number.national_number)
    if number.country_code == 52 and len(national) == 11 and national[0] == "1":
        national = national[1:]
    elif number.country_code == 55 and len(national) == 10 and national[2] in "6789":
        national = f"{national[:2]}9{national[2:]}"
    else:
        return number
    current = PhoneNumber(number.country_code, int(national), number.extension)
    return current if phonenumbers.is_valid_number(current) else number


def zone_of(e164: str | None) -> str | None:
    """If the number leaves no doubt."""
    from phonenumbers import timezone  # its tables are slow to load, and seldom needed

    zones = timezone.time_zones_for_number(phonenumbers.parse(e164)) if e164 else ()
    return zones[0] if len(zones) == 1 and zones[0] != timezone.UNKNOWN_TIMEZONE else None
