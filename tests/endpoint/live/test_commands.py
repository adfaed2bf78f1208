import os
from functools import partial

import pytest
from click.testing import CliRunner

from course_lib import Reply, cli
from course_lib.cli import doctor
from course_lib.sandbox import Sandbox
from tests.endpoint.live.standins import KEY, claude, counting, gpt_6, refuse


@pytest.mark.parametrize(("name", "behave"), [("anthropic", claude), ("openai", gpt_6)])
def test_doctor_and_demo_use_the_setting(name, behave, live):
    live(name, behave, CHAT_MODEL="chosen")
    verdict, message = doctor.examine(doctor.real_model)
    assert verdict == "ok" and "chosen at 127.0.0.1" in message
    result = CliRunner().invoke(cli.main, ["demo"])
    assert result.exit_code == 0 and "64" in result.output.partition("Answer from chosen")[2]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, "correct LLM_API_KEY"),
        ({"LLM_API_KEY": ""}, "wants a key: set LLM_API_KEY"),
        ({"COURSE_LLM": "opnai"}, "set it to mock"),
    ],
)
def test_doctor_and_demo_say_in_one_line_what_to_change(settings, advice, live):
    live(behave=lambda seen: refuse(seen, f"Not {KEY[:3]}", kind="bad_key"), **settings)
    verdict, message = doctor.examine(doctor.real_model)
    assert verdict == "FAIL" and advice in message
    result = CliRunner().invoke(cli.main, ["demo"])
    assert result.exit_code == 1 and result.stderr == f"Error: {message}\n"
    assert result.stdout.count("\n") <= 1


def test_doctor_notes_a_file_that_notepad_named(project):
    assert doctor.examine(doctor.real_model)[0] == "ok"
    (project / ".env.txt").touch()
    assert doctor.examine(doctor.real_model)[0] == "note"


def test_the_sandbox_never_sees_the_key(live):
    live()
    assert os.environ["LLM_API_KEY"] == KEY
    with Sandbox() as box:
        result = box.run("import os\nprint('looking')\nprint(os.getenv('LLM_API_KEY'))")
    assert "looking" in result.stdout and KEY not in result.stdout + result.stderr


def test_doctor_leaves_a_model_room_to_think_and_wants_an_answer(live):
    live(behave=partial(counting, model=lambda _: Reply("Hello.", thinking="Hm. " * 1000)))
    assert doctor.examine(doctor.real_model)[0] == "ok"
    live(behave=partial(counting, model=lambda _: Reply("Hello.", thinking="Hm. " * 5000)))
    verdict, message = doctor.examine(doctor.real_model)
    assert verdict == "FAIL" and "sent no answer" in message
