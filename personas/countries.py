"""Who to ring in each country. Elsewhere, callers are told to ring their local emergency number."""

from typing import NamedTuple


class Services(NamedTuple):
    ambulance: str | None = None
    police: str | None = None
    hotline: str | None = None  # for someone thinking of suicide
    fire: str | None = None  # where it is not the ambulance's


_SERVICES = {
    "AU": Services("000", "000", "13 11 14"),
    "CA": Services("911", "911", "988"),
    "CN": Services("120", "110", "12356", "119"),
    "GB": Services("999", "999", "116 123"),
    "HK": Services("999", "999", "2896 0000"),
    "IE": Services("112", "112", "116 123"),
    "NZ": Services("111", "111", "1737"),
    "SG": Services("995", "999", "1767"),
    "TW": Services("119", "110", "1925"),
    "US": Services("911", "911", "988"),
    **dict.fromkeys(
        ["AT", "BE", "DE", "DK", "ES", "FI", "FR", "IT", "NL", "PL", "PT", "SE"],
        Services("112", "112"),
    ),
}


def services(country: str) -> Services:
    return _SERVICES.get(country, Services())
