import json

from hypothesis import given
from hypothesis import strategies as st

from memory import documents
from memory.basics import now
from memory.documents import merge


def test_objects_merge_lists_unite_and_null_removes():
    before = {"family": {"son": "Tom"}, "likes": ["Tea"], "town": "Leeds"}
    changes = {"family": {"daughter": "Ann"}, "likes": ["tea", "birds"], "town": None}
    after = {"family": {"son": "Tom", "daughter": "Ann"}, "likes": ["Tea", "birds"]}
    assert merge("identity", before, changes) == after


def test_memory_for_one_date_is_appended_once():
    content = {}
    for text in ["Ate well.", "Ate", "Ate well."]:
        content = merge("memory", content, {"2026-05-01": text})
    assert content == {"2026-05-01": "Ate well.\nAte"}


def test_two_notes_on_one_day_both_stay_whatever_their_shape():
    def both(first, second):
        day = "2026-05-01"
        return merge("memory", {day: first}, {day: second})[day]

    assert both("Ate well.", {"mood": "low"}) == ["Ate well.", {"mood": "low"}]
    assert both(["Ate well."], "Slept.") == ["Ate well.", "Slept."]
    assert both({"note": "Ate well."}, {"note": "Slept."}) == {"note": "Ate well.\nSlept."}


def history_of(contents):
    document, history = None, []
    for content in contents:
        document, entry = documents.revise(document, content, "test", now())
        history.append(documents.StoredVersion.model_validate_json(entry.model_dump_json()))
    return history


keys = st.sampled_from(["a", "b", "2026-05-01"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | st.sampled_from(["x", "y" * 60]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner),
    max_leaves=6,
)


@given(st.lists(st.dictionaries(keys, values), max_size=12))
def test_every_version_is_rebuilt_exactly_from_its_checkpoint(updates):
    contents = [{}]
    for update in updates:
        contents.append(merge("memory", contents[-1], update))
    history = history_of(contents)
    for entry, content in zip(history, contents, strict=True):
        *_, rebuilt = documents.replay(history[entry.checkpoint - 1 : entry.version])
        assert json.dumps(rebuilt.content, sort_keys=True) == json.dumps(content, sort_keys=True)


def test_history_grows_with_what_was_written_and_not_with_its_square():
    contents = [{f"day {day}": "words " * 20 for day in range(days)} for days in range(1, 200)]
    stored = sum(len(json.dumps(entry.patch)) for entry in history_of(contents))
    assert stored < 4 * len(json.dumps(contents[-1]))
