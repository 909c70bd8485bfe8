import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory import documents
from memory.basics import now
from memory.call_log import LoggedCall, Turn
from memory.redaction import Redaction

DEBT = Redaction(words=["My son is in debt."])


@pytest.mark.parametrize(
    ("redaction", "text", "left"),
    [
        (DEBT, "Last time you told me: your son is in debt. Any news?", "[forgotten] Any news?"),
        (
            DEBT,
            "May said: “It rained. Her son's debts!” Low.",
            "May said: “It rained. [forgotten]” Low.",
        ),
        (DEBT, "My son rang. I have no debt.", "My son rang. I have no debt."),
        (
            Redaction(words=["I have cancer"]),
            "So I have cancer. Tom's cancer.",
            "[forgotten] Tom's cancer.",
        ),
        (Redaction(words=["Good morning. Yes."]), "Good morning. Yes.", "Good morning. Yes."),
        (
            Redaction(words=["我儿子欠了很多钱"]),
            "天晴了。您兒子欠了很多錢。",
            "天晴了。[forgotten]",
        ),
        (Redaction(topic="猫"), "我的猫叫咪咪。狗也好。", "[forgotten]狗也好。"),
        (
            Redaction(words=["My son rang."]),
            "My son rang to say he is ill.",
            "My son rang to say he is ill.",
        ),
        (
            Redaction(words=["I slept well."]),
            "How did you sleep? I slept well.",
            "How did you sleep? [forgotten]",
        ),
        (
            Redaction(topic="dr patel"),
            "I saw Dr. Patel. Dr. Jones is away.",
            "[forgotten] Dr. Jones is away.",
        ),
        (Redaction(topic="the"), "The cat.", "The cat."),
    ],
)
def test_a_sentence_goes_if_it_tells_the_same_thing(redaction, text, left):
    assert redaction.scrub(text) == left


def test_what_was_made_from_the_turn_goes_even_in_other_words():
    said = ["The roses are out.", "How nice.", "My son is in debt.", "Debt is hard. Did you sleep?"]
    call = LoggedCall(
        id="1",
        summary="Roses are out. There are family debts.",
        transcript=[Turn(role=("caller", "assistant")[n % 2], text=t) for n, t in enumerate(said)],
    )
    DEBT.scrub_call(call)
    assert call.summary == "Roses are out. [forgotten]"
    assert [turn.text for turn in call.transcript] == [*said[:2], "[forgotten]", "[forgotten]"]


values = st.recursive(
    st.none()
    | st.sampled_from(["Her son is in debt.", "Tea. Son in debt. Cake.", "debt", "Tea", 3]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "son"]), inner)
    ),
    max_leaves=5,
)


@given(st.lists(st.dictionaries(st.sampled_from(["a", "son", "son in debt"]), values), max_size=8))
def test_each_redacted_version_is_what_redacting_a_whole_copy_of_it_would_give(updates):
    document, history, wanted = None, [], []
    for update in updates:
        content = documents.merge("identity", document.content if document else {}, update)
        document, entry = documents.revise(document, content, "test", now())
        history.append(entry)
        alone = documents.revise(None, content, "test", now())[1]
        wanted.append(documents.latest(DEBT.scrub_history([alone], {})))

    got = [version.content for version in documents.replay(DEBT.scrub_history(history, {}))]
    assert got == wanted and "in debt" not in json.dumps(got)
