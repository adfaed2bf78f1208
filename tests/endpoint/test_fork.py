import os
import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, os
from course_lib import connect

def ask(number):
    model = llm if number % 2 else connect_again()
    reply = model.openai(max_retries=0, timeout=20).responses.create(model="m", input=str(number))
    return reply.output_text

def connect_again():
    return connect(echo) if os.environ["COURSE_LLM"] == "mock" else connect()

def echo(request):
    return request.messages[-1].text

provider = connect(echo, max_requests=None)
os.environ["LLM_BASE_URL"] = provider.base_url
llm = connect_again()
ask(1)
with multiprocessing.get_context("fork").Pool(4) as pool:
    assert pool.map(ask, range(60), 1) == [str(number) for number in range(60)]
assert ask(61) == "61" and len(llm.trace) == 32
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
@pytest.mark.parametrize("model", ["mock", "openai"])
def test_forked_processes_each_get_their_own_replies(model, tmp_path):
    environment = os.environ | {"COURSE_LLM": model, "LLM_API_KEY": "", "COURSE_TOKEN_CAP": "none"}
    command = [sys.executable, "-c", PROGRAM]
    subprocess.run(command, check=True, env=environment, cwd=tmp_path, timeout=90)
