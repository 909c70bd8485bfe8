"""Language packs: all that Kinline knows of a language, as data under `packs/`.

Patterns are regular expressions in which `<name>` stands for one of the file's terms. A list
matches any of its patterns, with the term `edge` either side, or `opening` in front. Unless a field
says otherwise they match folded text: lower case, no apostrophes, a clause to a line.
"""

import re
import tomllib
from enum import StrEnum
from functools import cache, partial
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ValidationInfo

from memory.basics import Input
from memory.person import Person

DEFAULT_LANGUAGE = "en"
_TERM = re.compile(r"(?<!\?P)<([a-z_]+)>")
_PLAIN_GROUP = re.compile(r"(?<![\\\[])\((?!\?)")


class Kind(StrEnum):
    CARDIAC = "cardiac"
    FALL = "fall"
    CONSCIOUSNESS = "consciousness"
    SELF_HARM = "self_harm"
    STROKE = "stroke"
    BREATHING = "breathing"
    OVERDOSE = "overdose"
    ABUSE = "abuse"
    HELP = "help"


Case = Literal["fire", "gas", "intruder", "bleeding", "violence", "scam"]


def _compile(
    source: str | list[str], info: ValidationInfo, *, capturing: bool = False
) -> re.Pattern[str]:
    terms = info.context or {}
    edge = terms.get("edge", "")
    if not isinstance(source, str):
        source = f"{terms.get('opening', edge)}(?:{'|'.join(source)}){edge}"
    while _TERM.search(source):
        source = _TERM.sub(lambda term: f"(?:{terms[term[1]]})", source)
    if not capturing:  # which is much quicker
        source = _PLAIN_GROUP.sub("(?:", source)
    # ASCII word boundaries let an English word match in the middle of Chinese.
    return re.compile(source, re.ASCII | re.MULTILINE)


Pattern = Annotated[re.Pattern[str], BeforeValidator(_compile)]
Capturing = Annotated[re.Pattern[str], BeforeValidator(partial(_compile, capturing=True))]


Phrase = Literal[
    "hello", "hello_named", "disclosure", "introduction", "ask_name", "nice_to_meet", "ask_how",
    "after_crisis", "after_alert", "after_news", "after_topic", "ask_open", "glad", "sorry",
    "noted", "cannot_answer", "goodbye", "facts", "no_facts", "facts_unavailable", "medicine_times",
    "alarm", "call_number", "emergency_services", "hotline", "ask_where", "stay", "taken",
    "ask_again", "all_right", "keypad", "not_caught", "still_there", "no_answer", "lost_you",
    "cannot_hear", "no_speech", "list_separator", "full_stop", "someone",
    "summary_silent", "summary_crisis", "summary_concern", "summary_facts", "summary_said",
    "summary_topics", "summary_pleased", "summary_troubled", "summary_private",
    "summary_brief", "summary_denied", "stay_taken", "stay_safe", "cut_off", "beware",
    "thanks_for_saying", "listening",
    "keeps_notes", "what_i_am", "cannot_call", "for_review", "no_advice",
    "will_remember", "cannot_remember", "not_secrets", "will_leave_be", "will_forget",
    "records_stay", "forget_what", "recalled", "not_recalled", "that_day", "after_event",
]  # fmt: skip


class Doubt(Input):
    """Something round a sign that makes it count for less."""

    name: str
    leaves: Literal["none", "concern"]
    when: Pattern
    unless: Pattern | None = None
    kinds: list[Kind] = list(Kind)
    except_kinds: list[Kind] = []

    def fits(self, kind: Kind, context: str) -> bool:
        if kind not in self.kinds or kind in self.except_kinds or not self.when.search(context):
            return False
        return not (self.unless and self.unless.search(context))


class Thresholds(Input):
    """For the classifier, in log-odds."""

    ask: float
    confirm: float  # pages where a rule is concerned
    page: float


class Crisis(Input):
    idioms: Pattern
    new_clause: Pattern
    slips: dict[str, Capturing]
    doubts: list[Doubt]
    signs: dict[Kind, dict[Literal["emergency", "symptom", "concern"], Pattern]]
    thresholds: dict[Literal["ngrams", "encoder"], Thresholds]
    cases: dict[Kind, dict[Case, Pattern]]


class Calendar(Input):
    """Words for days, counted from the day on which they are said."""

    days: dict[int, Pattern]
    weekdays: list[Pattern]
    numbers: dict[str, int]
    counted: dict[int, Pattern]
    next_week: Pattern
    last_week: Pattern
    this_week: Pattern
    past: Pattern
    habit: Pattern
    spoken: Pattern


class Remembering(Input):
    forget: list[Pattern]
    forget_alone: list[Pattern]
    forget_unclear: Pattern
    apology: Pattern
    recall: Pattern
    leave_be: Pattern
    supposed: Pattern
    # These match the words as they were written.
    remember: Pattern
    gone_off: Pattern
    died: list[Pattern]
    spouse: Pattern
    calendar: Calendar


class Understanding(Input):
    script: Pattern
    enough_to_switch: int
    yes: Pattern
    no: Pattern
    plain_no: Pattern
    reassurance: Pattern
    misgiving: Pattern
    retraction: Pattern
    right_now: Pattern
    distress: Pattern
    worse: Pattern
    filler: Pattern
    say_again: Pattern
    requests: dict[Phrase, Pattern]
    advice: Pattern
    secret: Pattern
    goodbye: Pattern
    question: Pattern
    about_others: Pattern
    fact_labels: dict[str, Pattern]
    fact_questions: dict[str, Pattern]
    fact_mentions: Pattern
    empty_pleasantries: Pattern
    pleased: Pattern
    troubled: Pattern
    negated: Pattern
    polite: Pattern
    news: Pattern
    topics: dict[str, Pattern]
    # These match the words as they were written, since capitals mark a name.
    own_name: Pattern
    bare_name: Pattern
    not_names: Pattern
    relative: Pattern
    liking: Pattern
    second_person: dict[str, str]


class Phrases(Input):
    recogniser_prompt: str
    lines: dict[Phrase, str | list[str]]
    check_in: list[str]
    fact_names: dict[str, str]
    crisis_names: dict[Kind, str]
    first_words: dict[Kind | Case, str]
    questions: dict[Kind | Case, str]


PagingPhrase = Literal[
    "headline", "test", "unknown_caller", "said", "address", "access", "allergies", "medicines",
    "contacts", "more", "reply_to_take", "mail_to_take", "press_to_take", "press_to_speak",
    "yours", "reply_when_done", "resolved", "taken_by", "is_over", "say_which", "none_waiting",
    "needs_outcome", "putting_through", "handing_over", "not_on_the_line", "memory", "memory_over",
    "abuse_warning", "emergency_services", "police", "lapsed", "number", "hint",
]  # fmt: skip


class Replies(Input):
    taking: Pattern
    done: Pattern
    doubt: Pattern


class Paging(Input):
    """What responders are told."""

    lines: dict[PagingPhrase, str]
    levels: dict[str, str]
    actions: dict[str, str]
    kinds: dict[Kind | Case, str]
    replies: Replies

    def say(self, phrase: PagingPhrase, **slots: object) -> str:
        return self.lines[phrase].format(**slots)


class Pack(Input):
    code: str
    crisis: Crisis
    understanding: Understanding
    remembering: Remembering
    phrases: Phrases
    paging: Paging

    def say(self, phrase: Phrase, turn: int = 0, **slots: object) -> str:
        """A fixed phrase. Where it has several wordings, `turn` takes them in rotation."""
        line = self.phrases.lines[phrase]
        return (line if isinstance(line, str) else line[turn % len(line)]).format(**slots)


@cache
def packs() -> dict[str, Pack]:
    codes = sorted(
        folder.name for folder in (files("personas") / "packs").iterdir() if folder.is_dir()
    )
    return {
        code: Pack(
            code=code,
            crisis=_load(code, "crisis", Crisis),
            understanding=_load(code, "understanding", Understanding),
            remembering=_load(code, "remembering", Remembering),
            phrases=_load(code, "phrases", Phrases),
            paging=_load(code, "paging", Paging),
        )
        for code in codes
    }


def language_code(tag: str) -> str:
    """`zh-CN` and `ZH` both mean the pack `zh`."""
    code = re.split("[-_]", tag.strip().lower())[0]
    if code not in packs():
        raise ValueError(f"there is no language {tag!r}; use one of {', '.join(packs())}")
    return code


def language_of(text: str, expected: str) -> str:
    weight = {code: len(pack.understanding.script.findall(text)) for code, pack in packs().items()}
    return max(weight, key=lambda code: (weight[code], code == expected))


def language_to_answer(text: str, current: str) -> str:
    """A stray "OK" is no reason to change language."""
    language = language_of(text, current)
    words = packs()[language].understanding
    return language if len(words.script.findall(text)) >= words.enough_to_switch else current


def usual_language(person: Person | None, default: str) -> str:
    """The one on their record, or else the one that they used last time."""
    if person is None:
        return default
    last_used = (call.metadata.language for call in person.last_calls)
    return person.caller.language or next(filter(None, last_used), default)


def pack_of(text: str, expected: Pack) -> Pack:
    """Words are read in their own language, whichever one we are answering in."""
    return packs()[language_of(text, expected.code)]


def _load(code: str, name: str, shape: type[Input]) -> Any:
    data = tomllib.loads((files("personas") / "packs" / code / f"{name}.toml").read_text("utf-8"))
    terms = data.pop("terms", {})
    return shape.model_validate(data, context=terms)
