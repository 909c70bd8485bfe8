from gateway.conversation.turn_taking import Fragment, SpeechStarted, TurnEnded, TurnTaker


def run(pattern, pause_ms=1500):
    """A frame for each character: # is speech. Each frame's audio is its character."""
    taker, events = TurnTaker(pause_ms), []
    for char in pattern:
        events += taker.push(char.encode(), 0.9 if char == "#" else 0.0)
    return taker, events


def kinds(events):
    return [type(event) for event in events]


def test_a_short_pause_ends_a_fragment_and_only_a_long_one_ends_the_turn():
    _, events = run("#####" + "." * 30 + "#####" + "." * 47)
    assert kinds(events) == [SpeechStarted, Fragment, SpeechStarted, Fragment, TurnEnded]
    assert TurnEnded not in kinds(run("#####" + "." * 46)[1])


def test_a_click_is_not_speech_and_does_not_hold_the_turn_open():
    assert run("..#..#.." * 20)[1] == []
    assert kinds(run("##" + "." * 20 + "..#" * 10)[1])[-1] is TurnEnded


def test_the_sound_before_the_detector_was_sure_is_kept():
    _, events = run("." * 50 + "onset##" + "." * 13)
    assert b"onset##" in events[1].audio


def test_somebody_who_never_pauses_is_recognised_in_pieces_with_nothing_lost():
    _, events = run("#" * 4000 + "." * 47)
    pieces = [event.audio for event in events if isinstance(event, Fragment)]
    assert len(pieces) > 8 and b"".join(pieces).count(b"#") == 4000
    assert kinds(events).count(TurnEnded) == 1


def test_the_last_frame_before_the_line_drops_is_kept():
    assert run("...#")[0].flush() == [Fragment(b"...#")]
    assert run("....")[0].flush() == []
