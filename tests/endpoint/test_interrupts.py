"""An interrupt may land anywhere in a request, and the next request must not notice."""

import itertools
import sys
from contextlib import suppress

import pytest

from course_lib import connect
from course_lib.deadline import call_within


def ask(client, stream):
    reply = client.chat.completions.create(
        model="mock", messages=[{"role": "user", "content": "Hi"}], stream=stream
    )
    if stream:
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
    return reply.choices[0].message.content


def interrupted(work, moment):
    """Raise on entering the `moment`-th function of the pool's code. False if there are fewer."""
    entered = itertools.count()

    def watch(frame, event, argument):
        name = frame.f_code.co_filename
        in_pool = name.endswith(
            ("connection_pool.py", "_synchronization.py", "transport.py", "clients.py")
        )
        if in_pool and next(entered) == moment:
            raise KeyboardInterrupt

    before = sys.gettrace()
    sys.settrace(watch)
    try:
        with suppress(KeyboardInterrupt):
            work()
    finally:
        sys.settrace(before)
    return next(entered) > moment


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("stream", [False, True])
def test_another_thread_can_ask_after_an_interrupt_at_any_moment(stream):
    client = connect(lambda request: "Hello.", max_requests=None).openai()
    for moment in itertools.count():
        if not interrupted(lambda: ask(client, stream), moment):
            break
        assert call_within(30, lambda: ask(client, stream)) == "Hello."
    assert moment > 20
