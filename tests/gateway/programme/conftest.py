import pytest


@pytest.fixture
async def kinline(start, clock):
    return await start(calls_per_second=100)


@pytest.fixture
def answer(carrier):
    async def answer():
        call = await carrier.next_ringing()
        await call.answer()
        await call.listen(0.3)
        return call

    return answer


@pytest.fixture
def tell(say, speech):
    """Says something, and returns what was made for Kinline to say in reply."""

    async def tell(call, words):
        before = len(speech.sentences)
        await (say(call, words, "word") if not words.isdecimal() else press(call, words))
        await call.listen(0.3)
        return " ".join(speech.sentences[before:])

    async def press(call, digits):
        for digit in digits:
            await call.press(digit)

    return tell


@pytest.fixture
def ring_out(carrier):
    async def ring_out():
        call = await carrier.next_ringing()
        await call.report("no-answer")
        return call.fields["To"]

    return ring_out
