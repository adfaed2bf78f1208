import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import openai
import pytest

from course_lib import CapReached, Reply, connect, wire
from course_lib.endpoint.live.token_cap import TOKEN_CAP
from tests.endpoint.live.standins import HI, chunk, counting, create, provider_of, refuse

rambling = partial(counting, model=lambda _: Reply("word " * 5000))


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_token_cap_holds_across_connections_until_it_is_raised(live, monkeypatch):
    server = live(COURSE_TOKEN_CAP="300")
    with pytest.raises(CapReached, match=r"spent 399 tokens.*COURSE_TOKEN_CAP=798"):
        for api in [*wire.PROTOCOLS] * 5:
            create(connect(), api)
    assert len(server.seen) == 3
    with pytest.raises(CapReached):
        connect().langchain().invoke("Hi")
    monkeypatch.setenv("COURSE_TOKEN_CAP", "798")
    assert create(connect(), "chat").choices


def test_a_stream_that_the_caller_leaves_is_counted_and_closed(live):
    def endless():
        while True:
            yield chunk("word " * 40)
            time.sleep(0.005)

    live(behave=lambda seen: (200, endless()), COURSE_TOKEN_CAP="40")
    llm = connect()
    with create(llm, "chat", stream=True) as stream:
        next(stream)
    with pytest.raises(CapReached):
        create(connect(), "chat")
    wait_for(lambda: llm.trace)
    assert "caller left" in llm.trace[0].error and llm.trace[0].estimated
    assert TOKEN_CAP.spent == llm.trace.usage.total_tokens


@pytest.mark.parametrize("api", wire.PROTOCOLS)
def test_a_request_that_would_pass_the_cap_is_not_sent(api, live, monkeypatch):
    server = live(provider_of(api), counting, COURSE_TOKEN_CAP="1000")
    with pytest.raises(CapReached, match="COURSE_TOKEN_CAP=125303"):
        create(connect(), api, "word " * 100_000)
    assert not server.seen and TOKEN_CAP.spent == 0 and create(connect(), api)
    monkeypatch.setenv("COURSE_TOKEN_CAP", str(125_303 + TOKEN_CAP.spent))
    assert create(connect(), api, "word " * 100_000)


@pytest.mark.parametrize("name", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("api", "limit"), [("anthropic", 9000), ("chat", None), ("responses", 9000)]
)
def test_a_reply_gets_only_what_is_left_and_is_then_no_answer(api, limit, name, live):
    live(name, rambling, COURSE_TOKEN_CAP="1000")
    llm = connect()
    with pytest.raises(CapReached, match="spent 1,000 tokens"):
        create(llm, api, limit=limit)
    assert TOKEN_CAP.spent == llm.trace.usage.total_tokens == 1000


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_long_reply_without_a_limit_stops_at_the_cap(api, live):
    live(behave=partial(counting, model=lambda _: Reply("word " * 20_000)), COURSE_TOKEN_CAP="9000")
    with pytest.raises(CapReached, match="spent 9,000 tokens"):
        create(connect(), api, limit=None)


@pytest.mark.parametrize(("cap", "limits"), [("500000", [None]), ("90000", [32_000, None])])
def test_a_model_that_cannot_write_what_is_left_gets_no_limit(cap, limits, live):
    def small(seen):
        too_long = seen.body.get("max_tokens", 0) > 8192
        return refuse(seen, "max_tokens is too large") if too_long else counting(seen)

    server = live(behave=small, COURSE_TOKEN_CAP=cap)
    assert create(connect(), "chat", limit=None).choices
    assert [seen.body.get("max_tokens") for seen in server.seen] == limits


@pytest.mark.parametrize(("limit", "sent"), [(100, 100), (900, 249)])
def test_several_choices_share_what_is_left(limit, sent, live):
    server = live(behave=lambda seen: refuse(seen, "No."), COURSE_TOKEN_CAP="1025")
    with pytest.raises(openai.BadRequestError):
        create(connect(), "chat", limit=limit, n=4)
    assert [seen.body["max_tokens"] for seen in server.seen] == [pytest.approx(sent, abs=8)]


def test_a_stream_that_the_cap_cuts_short_ends_with_an_error(live):
    live(behave=rambling, COURSE_TOKEN_CAP="1000")
    with pytest.raises(openai.APIError, match="COURSE_TOKEN_CAP"):
        list(connect().openai().chat.completions.create(model="m", messages=HI, stream=True))
    assert TOKEN_CAP.spent == 1000


def ask_at_once(llm, count, text):
    def ask(_):
        try:
            return bool(create(llm, "chat", text, limit=200))
        except CapReached:
            return False

    with ThreadPoolExecutor(count) as pool:
        return sum(pool.map(ask, range(count)))


def test_requests_in_flight_count_with_the_replies_that_they_may_get(live):
    live(behave=lambda seen: time.sleep(0.1) or rambling(seen), COURSE_TOKEN_CAP="1000")
    assert ask_at_once(connect(), 12, "Hi") == 4 and TOKEN_CAP.spent <= 1000


def test_requests_that_fit_one_after_another_wait_their_turn(live):
    live(behave=lambda seen: time.sleep(0.05) or counting(seen), COURSE_TOKEN_CAP="500")
    assert ask_at_once(connect(), 6, "Hi") == 6


def test_requests_run_side_by_side_far_from_the_cap(live):
    together = threading.Barrier(4, timeout=20)
    live(behave=lambda seen: (together.wait(), counting(seen))[1])
    assert ask_at_once(connect(), 4, "Hi") == 4
