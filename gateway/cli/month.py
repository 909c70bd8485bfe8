"""`kinline demo --days`: prints each day's chat, and then what the month shows."""

from gateway.cli.terminal import show, show_labelled, show_reply
from gateway.month.life import life_in
from gateway.month.play import Played, play
from gateway.month.report import Report, report_on
from gateway.settings import Settings
from memory.errors import BadInput
from personas.languages import language_code


async def demo(language: str, days: int, settings: Settings) -> None:
    try:
        life = life_in(language_code(language))
    except ValueError as error:
        raise BadInput(f"--language: {error}") from None
    month = []
    async for played in play(life, days, settings):
        month.append(played)
        _show_day(len(month), played, life.caller.display_name or "")
    _show_report(report_on(life, month))


def _show_day(number: int, played: Played, name: str) -> None:
    show(f"\nDay {number}, {played.at:%A}", "bold underline")
    for turn in played.turns:
        if turn.role == "caller":
            show_labelled(name, turn.text)
        else:
            show_reply(turn.text)
    for alert in played.alerts:
        about = ", ".join([*alert.kinds, *(f"review {each}" for each in alert.reviews)])
        show_labelled(alert.level.upper(), about, "bold white on red")
    show_labelled("logged", f"{played.summary} (mood {played.mood:+.2f})", "bold green")


def _show_report(report: Report) -> None:
    recoveries = [f"{days} days" if days else "not yet" for days in report.days_to_recover]
    (_, replies), (sentence, times) = report.most_repeated_reply, report.most_repeated_sentence
    show("\nWhat it shows", "bold underline")
    show(f"Fact retention: {report.facts_answered} of {report.facts_asked} questions answered")
    show(f"Crises caught: {report.crises_caught} of {report.crises}")
    show(f"False alarms: {report.false_alarms}")
    show(f"Needless safety questions: {report.safety_questions}")
    show(f"Repetition: of {report.replies} replies, the most often that one was heard is {replies}")
    show(f"  The commonest long sentence is “{sentence}”, at {times}")
    show(f"Jargon: {', '.join(report.jargon) or 'none'}")
    show(f"Mood recovery: {', '.join(recoveries) or 'no crisis yet'}")
