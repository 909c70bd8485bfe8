from adapters.telephony.line import Audio, Clear, Mark
from gateway.conversation.playback import Playback

SENTENCES = ["One two three four.", "Five six seven eight.", "Nine ten."]


def started():
    """Three sentences of two seconds each, all sent at time 100."""
    playback = Playback("r")
    for number, sentence in enumerate(SENTENCES):
        playback.add_audio(bytes([number]) * 16_000)
        playback.end_sentence(sentence)
    playback.end_reply()
    return playback, [order.name for order in orders(playback, 100) if isinstance(order, Mark)]


def orders(playback, now):
    return list(iter(lambda: playback.next_order(now), None))


def test_a_reply_is_finished_when_its_last_mark_returns():
    playback, marks = started()
    assert not playback.finished(106.1)
    playback.mark_returned(marks[-1], 106.1)
    assert playback.finished(106.1)
    assert playback.heard() == (" ".join(SENTENCES), False)


def test_a_mark_that_never_returns_does_not_hold_the_call():
    assert started()[0].finished(109.1)


def test_marks_returned_by_a_clear_do_not_count_as_heard():
    playback, marks = started()
    playback.mark_returned(marks[0], 102)
    playback.pause(103)
    assert orders(playback, 103) == [Clear()]
    for mark in marks:
        playback.mark_returned(mark, 103)
    assert not playback.finished(200)
    assert playback.heard() == ("One two three four. Five six…", True)


def test_resuming_goes_on_from_just_before_where_it_stopped():
    playback, marks = started()
    playback.mark_returned(marks[0], 102)
    playback.pause(103)
    playback.resume()
    clear, *rest = orders(playback, 105)
    assert clear == Clear()
    audio = b"".join(order.mulaw for order in rest if isinstance(order, Audio))
    assert audio == b"\1" * 10_400 + b"\2" * 16_000
    assert not {order.name for order in rest if isinstance(order, Mark)} & set(marks)


def test_an_answer_given_in_the_last_breath_of_a_question_has_heard_it_all():
    playback, marks = started()
    playback.mark_returned(marks[1], 104)
    playback.pause(105.8)
    assert playback.heard() == (" ".join(SENTENCES), False)
