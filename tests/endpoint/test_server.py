import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from course_lib import connect
from course_lib.endpoint import serve

PATHS = ["/v1/messages", "/v1/chat/completions", "/v1/responses"]
HI = {
    "model": "any",
    "max_tokens": 50,
    "messages": [{"role": "user", "content": "Hi"}],
    "input": "Hi",
}


@pytest.fixture(scope="module")
def http():
    server = serve(0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with httpx2.Client(
        base_url=f"http://127.0.0.1:{server.port}", trust_env=False, timeout=30
    ) as client:
        yield client
    server.shutdown()
    server.server_close()


def assert_error(response, status):
    assert response.status_code == status
    assert response.json()["error"]["message"]
    assert (response.json().get("type") == "error") == ("messages" in response.url.path)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe",
        b'{"a": NaN}',
        b"[" * 100_000,
        b'{"a":' * 200 + b"1" + b"}" * 200,
    ],
    ids=lambda content: repr(content[:10]),
)
def test_a_body_that_is_no_json_object_is_a_400(http, path, content):
    assert_error(http.post(path, content=content), 400)


@pytest.mark.parametrize("path", PATHS)
def test_a_body_over_32_mb_is_a_413_and_the_server_goes_on(http, path):
    assert_error(http.post(path, content=b" " * 33_000_000), 413)
    assert http.post(path, json=HI).status_code == 200


def test_chunked_bodies_are_read_and_limited(http):
    text = json.dumps(HI).encode()
    assert http.post(PATHS[1], content=iter([text[:9], text[9:]])).status_code == 200
    assert_error(http.post(PATHS[1], content=iter([b" " * 1_000_000] * 33)), 413)


@pytest.mark.parametrize("path", ["/", "/v1/nothing", "/v1/messages/batches", "/x/v1/responses"])
def test_a_wrong_path_or_method_is_a_404(http, path):
    assert_error(http.post(path, json=HI), 404)
    assert_error(http.get(PATHS[0]), 404)


def test_a_doubled_v1_is_explained(http):
    assert "Take /v1 off" in http.post("/v1/v1/messages", json=HI).text


@pytest.mark.parametrize("length", [b"-1", b"many", b"500"])
def test_a_wrong_length_is_answered(http, length):
    with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=30) as raw:
        raw.sendall(b"POST /v1/messages HTTP/1.1\r\ncontent-length: %b\r\n\r\n{}" % length)
        raw.shutdown(socket.SHUT_WR)
        assert raw.makefile("rb").read().startswith(b"HTTP/1.1 400")


def exchange(http, sent):
    with socket.create_connection(("127.0.0.1", http.base_url.port), timeout=30) as raw:
        raw.sendall(sent)
        raw.shutdown(socket.SHUT_WR)
        return raw.makefile("rb").read()


@pytest.mark.parametrize(
    "head",
    [
        b"hello\r\n\r\n",
        b"POST /v1/messages HTTP/1.1\r\nno colon\r\n\r\n",
        b"POST /v1/messages HTTP/1.1\r\ncut: off",
        b"POST /v1/messages HTTP/1.1\r\n" + b"x: y\r\n" * 20_000 + b"\r\n",
    ],
    ids=["no request line", "no header", "cut off", "too long"],
)
def test_what_is_not_http_gets_an_error_in_json(http, head):
    status, _, body = exchange(http, head).partition(b"\r\n\r\n")
    assert status.startswith(b"HTTP/1.1 400")
    assert "HTTP/1.1 request" in json.loads(body)["error"]["message"]


def test_a_client_that_waits_for_leave_to_send_its_body_gets_it(http):
    body = json.dumps(HI).encode()
    head = b"POST /v1/messages HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n"
    answer = exchange(http, head % len(body) + body)
    assert answer.startswith(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200")


def test_half_a_surrogate_pair_does_no_harm(http):
    body = HI | {"messages": [{"role": "user", "content": "\ud83d"}], "model": "\ud83d"}
    assert http.post(PATHS[1], content=json.dumps(body)).json()["model"] == "\ud83d"


def test_connections_do_not_mix_across_threads():
    def converse(number):
        llm = connect(lambda request: f"{number} {request.messages[0].text}")
        create = llm.openai().responses.create
        return [create(model="m", input=str(n)).output_text for n in range(5)], len(llm.trace)

    with ThreadPoolExecutor(8) as pool:
        for number, seen in enumerate(pool.map(converse, range(24))):
            assert seen == ([f"{number} {n}" for n in range(5)], 5)


def test_new_connections_leave_no_threads_behind():
    def use():
        with connect().openai() as client:
            client.responses.create(model="m", input="Hi")

    use()
    before = threading.active_count()
    for _ in range(50):
        use()
    assert threading.active_count() <= before
