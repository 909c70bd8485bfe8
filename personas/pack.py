"""The shape of a language pack: a class for each of its files. talk.toml's is in `talk`."""

from typing import Literal

from memory.basics import Input
from memory.diary import DoseReport
from personas.crisis.kinds import Case, Kind
from personas.patterns import Capturing, Pattern
from personas.talk.script import Script

Fault = Literal["thinking", "refusal", "help", "human", "dose", "record", "diagnosis", "lapse"]


Phrase = Literal[
    "disclosure", "introduction", "keeps_notes", "ask_name", "what_i_am", "what_is_kept",
    "facts", "no_facts", "facts_unavailable", "medicine_times", "in_question", "no_advice",
    "facts_under", "medicine_days", "medicine_start", "medicine_end",
    "not_an_all_clear", "ask_for_record", "transferring", "time_up",
    "no_diagnosis", "for_review", "will_review", "cannot_call", "cannot_transfer", "slower",
    "faster", "confirm_stop", "will_stop", "will_ask_to_stop", "will_go_on", "cannot_stop",
    "alarm", "call_number", "emergency_services", "hotline", "ask_where", "stay", "taken",
    "ask_again", "all_right", "what_else",
    "keypad", "not_caught", "still_there", "no_answer", "lost_you",
    "cannot_hear", "no_speech", "stay_taken", "stay_safe", "cut_off", "beware", "noted",
    "thanks_for_saying", "listening", "list_separator", "full_stop", "someone",
    "summary_silent", "summary_crisis", "summary_concern", "summary_facts", "summary_said",
    "summary_topics", "summary_pleased", "summary_troubled", "summary_private", "summary_brief",
    "summary_denied", "summary_decided", "summary_follow_up", "summary_took_dose",
    "summary_taking_dose", "summary_missed_dose", "summary_unsure_of_dose",
    "cannot_remember", "not_secrets", "will_forget", "records_stay", "forget_what",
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
    lone: dict[Kind, Pattern]
    thresholds: dict[Literal["ngrams", "encoder"], Thresholds]
    cases: dict[Kind, dict[Case, Pattern]]


class Calendar(Input):
    """Words for days, counted from the day on which they are said."""

    days: dict[int, Pattern]
    weekdays: list[Pattern]
    numbers: dict[str, int]
    counted: dict[int, Pattern]
    months: list[Pattern]
    day_of_month: Pattern
    later_today: Pattern
    weekend: Pattern
    next_week: Pattern
    last_week: Pattern
    this_week: Pattern
    a_week_on: Pattern
    past: Pattern
    still_to_come: Pattern
    unclear: Pattern
    called_off: Pattern
    still_on: Pattern
    habit: Pattern
    spoken: Pattern
    in_its_place: str


class Remembering(Input):
    forget: list[Pattern]
    forget_alone: list[Pattern]
    forget_unclear: Pattern
    apology: Pattern
    recall: Pattern
    leave_be: Pattern
    supposed: Pattern
    known: Pattern
    lead_up: Pattern
    job: Pattern
    harmless: Pattern
    kinds: dict[str, Pattern]
    topics: dict[str, list[Pattern]]
    examples: dict[Pattern, Pattern]
    # These match the words as they were written.
    remember: Pattern
    gone_off: Pattern
    died: list[Pattern]
    spouse: Pattern
    identity: dict[str, Pattern]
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
    unfinished: Pattern
    whole_answer: Pattern
    say_again: Pattern
    slower: Pattern
    faster: Pattern
    stop_calling: Pattern
    keep_calling: Pattern
    stop_indeed: Pattern
    requests: dict[Phrase, Pattern]
    traits: dict[str, Pattern]
    age_on_record: Pattern
    secret: Pattern
    goodbye: Pattern
    question: Pattern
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
    lead_in: Pattern
    lower_case: Pattern
    second_person: dict[str, str]
    past_tense: dict[Capturing, str]


class Facts(Input):
    """How key facts are asked for, and disputed."""

    labels: dict[str, Pattern]
    asking: Pattern
    bare: Pattern
    another: Pattern
    about_others: Pattern
    not_on_record: Pattern
    whats_my: Pattern
    telling: Pattern
    plain: dict[str, Pattern]
    cues: dict[str, Pattern]
    common: Pattern
    mentions: Pattern
    of_medicine: Pattern
    advice: Pattern
    named_medicine: Pattern
    not_so: Pattern
    stopped_it: Pattern
    changes: dict[str, Pattern]

    def hint_at_an_allergy(self, folded: str) -> bool:
        return any(self.cues[cue].search(folded) for cue in ("reaction", "forbidden"))


class Guard(Input):
    """What a model must not say."""

    faults: dict[Fault, Pattern]
    harmless: Pattern
    says_ai: Pattern


class Phrases(Input):
    recogniser_prompt: str
    lines: dict[Phrase, str | list[str]]
    without_care: dict[Phrase, str | list[str]]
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
    "outage", "ring_by_hand", "and_more", "reply_if_safe",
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
    reviews: dict[str, str]
    roll_call: dict[str, str]
    kinds: dict[Kind | Case, str]
    replies: Replies

    def say(self, phrase: PagingPhrase, **slots: object) -> str:
        return self.lines[phrase].format(**slots)


Pickup = Literal["screening", "voicemail", "fetching", "elsewhere", "another", "not_them", "them"]
ProgrammePhrase = Literal[
    "hello", "is_that", "is_that_you", "you", "who_is_it", "or", "press_for", "ask_pin",
    "wrong_pin", "calling_for", "ask_for", "will_hold", "will_try_later", "without_record",
    "sorry_to_hear", "confirm_away", "will_be_away", "not_away",
    "reminder", "stopped", "text_noted", "text_unclear", "text_ending",
    "vouched", "vouch_for_whom", "started", "start_noted",
    "words_only", "voice_note_lost", "share_number", "share_button", "linked", "cannot_link",
    "note_reached", "note_vouched", "note_unreached", "note_doses", "note_bright", "note_low",
]  # fmt: skip


class Pickups(Input):
    plain: Pattern
    recording: Pattern
    assent: Pattern
    claim: Pattern
    doubt: Pattern
    live: Pattern
    cues: dict[str, Pattern]

    def for_classifier(self) -> dict[str, Pattern]:
        rules = {"assent": self.assent, "claim": self.claim, "doubt": self.doubt, "live": self.live}
        return rules | self.cues


class Programme(Input):
    phantom: Pattern
    own_name: Pattern
    invitation: Pattern
    stop: Pattern
    start: Pattern
    automatic: Pattern
    all_well: Pattern
    vouching: Pattern
    handover: Pattern
    named_speaker: Pattern
    grave_news: Pattern
    in_part: Pattern
    false_alarm: Pattern
    going_away: Pattern
    later_on: Pattern
    pickups: Pickups
    doses: dict[DoseReport | Literal["twice"], Pattern]
    lines: dict[ProgrammePhrase, str]

    def say(self, phrase: ProgrammePhrase, **slots: object) -> str:
        return self.lines[phrase].format(**slots)


class Pack(Input):
    code: str
    crisis: Crisis
    understanding: Understanding
    remembering: Remembering
    phrases: Phrases
    paging: Paging
    facts: Facts
    guard: Guard
    talk: Script
    programme: Programme
    bot: str = "Kinline"  # what the speaker calls itself

    def say(self, phrase: Phrase, turn: int = 0, **slots: object) -> str:
        """A fixed phrase. Where it has several wordings, `turn` takes them in rotation."""
        line = self.phrases.lines[phrase]
        return (line if isinstance(line, str) else line[turn % len(line)]).format(
            bot=self.bot, **slots
        )
