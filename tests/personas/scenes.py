from memory.basics import now
from memory.call_log import Turn
from memory.callers import Caller, Enrolment
from memory.person import Person
from personas.bot import Scene


def person(**enrolment):
    moment = now()
    caller = Caller(
        id="may", phone=None, extension=None, user_id=None, created_at=moment, updated_at=moment
    )
    made = Person(caller=caller)
    made.enrol(Enrolment(**{"display_name": "May"} | enrolment), moment)
    return made


def scene(*words, **changes):
    """The words alternate, starting with ours."""
    turns = (Turn(role=("assistant", "caller")[i % 2], text=text) for i, text in enumerate(words))
    usual = {"channel": "voice", "language": "en", "country": "US", "person": person()}
    return Scene(turns=tuple(turns), **usual | changes)
