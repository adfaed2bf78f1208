"""Replies and errors as hosted and local servers are reported to word them."""

import pytest

from course_lib import wire
from course_lib.conversation import Message, Request, Usage


def chat(reason="stop", usage=None, **message):
    choice = {"message": {"content": "Half an", **message}, "finish_reason": reason}
    return wire.chat.decode_reply({"choices": [choice], "usage": usage})


@pytest.mark.parametrize(
    ("reasons", "ending"),
    [
        (["stop", "STOP", "eos", "eos_token", "end_turn", "stop_sequence"], "end_turn"),
        (["length", "model_length", "MAX_TOKENS"], "max_tokens"),
        (["error", "aborted", "insufficient_system_resource", "novel", "", None], "cut_off"),
    ],
)
def test_only_a_known_good_reason_is_a_finished_answer(reasons, ending):
    assert {chat(reason).ending for reason in reasons} == {ending}


def test_an_unknown_reason_is_no_finished_answer_in_the_other_protocols_either():
    assert wire.anthropic.decode_reply({"content": [], "stop_reason": "novel"}).ending == "cut_off"
    assert wire.responses.decode_reply({"output": [], "status": "cancelled"}).ending == "cut_off"


def test_thinking_that_only_the_total_shows_counts_as_output():
    counts = {"prompt_tokens": 10, "completion_tokens": 5}
    assert chat(usage=counts | {"total_tokens": 915}).usage == Usage(10, 905)
    assert chat(usage=counts | {"total_tokens": 0}).usage == Usage(10, 5)
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 915}
    assert wire.responses.decode_reply({"output": [], "usage": usage}).usage == Usage(10, 905)


def test_thinking_under_the_name_reasoning_is_read_and_keeps_its_name():
    reply = chat(reasoning="Hm.")
    message = wire.chat.encode_reply(reply, Request(()), "1")["choices"][0]["message"]
    assert reply.thinking == message["reasoning"] == "Hm." and "reasoning_content" not in message


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (400, {"message": "Your credit balance is too low to access the API."}, "out_of_money"),
        (400, {"message": "You have reached your specified API usage limits."}, "out_of_money"),
        (400, "You have reached your specified workspace API usage limits.", "out_of_money"),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "out_of_money"),
        (429, {"error_code": "contract_spend_limit_reached"}, "out_of_money"),
        (429, {"type": "rate_limit_error", "message": "Rate limited"}, "rate_limit"),
        (429, {"details": {"error_code": "ramp_limit_exceeded"}}, "rate_limit"),
        (400, "The input token count (9) exceeds the maximum number allowed", "context_overflow"),
        (400, "The input token count exceeds the maximum number allowed", "context_overflow"),
        (400, {"message": "Range of input length should be [1, 30720]"}, "context_overflow"),
        (400, {"message": "This model's maximum prompt length is 131072"}, "context_overflow"),
        (400, "The input token count is 9 but model only supports up to 8.", "context_overflow"),
        (400, "Your request exceeded model token limit: 8", "context_overflow"),
        (400, "The prompt is longer than the maximum model length of 8.", "context_overflow"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 8", "context_overflow"),
        (400, "Please reduce the length of the messages or completion.", "context_overflow"),
        (400, {"code": "Arrearage", "message": "Access denied"}, "out_of_money"),
        (400, "Invalid 'messages[1].tool_calls[0].id': string too long.", "invalid_request"),
        (400, "max_tokens exceeds the limit of 8192", "invalid_request"),
        (400, {"message": "Range of max_tokens should be [1, 8192]"}, "invalid_request"),
    ],
)
def test_an_error_is_known_by_what_it_says(status, error, kind):
    for protocol in wire.PROTOCOLS:
        assert wire.decode_error(protocol, status, {"error": error}, {}).kind == kind


def test_a_limit_of_no_tokens_never_becomes_no_limit():
    request = Request((Message("user", "Hi"),), max_tokens=0)
    assert wire.anthropic.encode_request(request)["max_tokens"] == 0
    assert wire.chat.encode_request(request)["max_completion_tokens"] == 1
    assert wire.responses.encode_request(request)["max_output_tokens"] == 16


def test_responses_is_told_to_store_nothing():
    assert wire.responses.encode_request(Request((Message("user", "Hi"),)))["store"] is False


@pytest.mark.parametrize(("written", "ending"), [(15, "end_turn"), (16, "max_tokens")])
def test_a_completed_reply_that_fills_its_limit_was_cut_off(written, ending):
    body = {"status": "completed", "output": [], "usage": {"output_tokens": written}}
    assert wire.responses.decode_reply(body | {"max_output_tokens": 16}).ending == ending
