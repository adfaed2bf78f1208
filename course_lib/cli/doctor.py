"""`course doctor`: checks the set-up, and says how to fix it."""

import platform
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from course_lib.cli.chapters import chapters_folder
from course_lib.cli.folders import work_folder
from course_lib.copies import stale_notice


class Problem(Exception):
    """The course will not work until this is fixed. The message says how."""


class Notice(Exception):
    """Worth knowing, but the course works."""


@click.command("doctor")
def command() -> None:
    """Check the set-up, and say how to fix it."""
    console, problems = Console(), 0
    for name, check in CHECKS.items():
        verdict, message = examine(check)
        problems += verdict == "FAIL"
        row = Table.grid()
        row.add_column(width=6, style={"ok": "green", "note": "yellow", "FAIL": "red"}[verdict])
        row.add_column(width=12)
        row.add_column(overflow="fold")
        row.add_row(verdict, name, Text(message))
        console.print(row)
    if problems:
        raise click.ClickException(f"{problems} of {len(CHECKS)} checks failed.")
    console.print("The course is ready.")


def examine(check: Callable[[], str]) -> tuple[str, str]:
    try:
        return "ok", check()
    except Notice as notice:
        return "note", str(notice)
    except (Problem, click.ClickException) as problem:
        return "FAIL", str(problem)
    except Exception as error:  # A broken package can raise anything. Go on to the other checks.
        return "FAIL", f"{type(error).__name__}: {error}\n{reinstall()}"


def reinstall() -> str:
    if Path(sys.prefix, "start.json").exists():
        return f"Delete {sys.prefix} and run `python start.py` again."
    return "Install the course again, in a new virtual environment."


def python() -> str:
    return (
        f"{platform.python_version()} on {platform.system()} {platform.machine()}, in {sys.prefix}"
    )


def packages() -> str:
    from packaging.requirements import Requirement

    try:
        declared = map(Requirement, metadata.requires("agent-loop-course") or [])
    except metadata.PackageNotFoundError:
        raise Notice("Not checked: course_lib is on the path, but not installed.") from None
    needed = [wanted for wanted in declared if not wanted.marker or wanted.marker.evaluate()]
    faults = []
    for wanted in needed:
        try:
            version = metadata.version(wanted.name)
        except metadata.PackageNotFoundError:
            faults.append(f"{wanted.name} is missing.")
        else:
            if not wanted.specifier.contains(version, prereleases=True):
                faults.append(f"{wanted.name} is {version}; the course needs {wanted.specifier}.")
    if faults:
        raise Problem(" ".join([*faults, reinstall()]))
    shown = ("anthropic", "openai", "langchain", "jupyterlab")
    return ", ".join(f"{name} {metadata.version(name)}" for name in shown)


def chapters() -> str:
    folder = chapters_folder()
    # Whoever opens the copies in an editor never sees the notice of `course lab`.
    if notice := stale_notice(work_folder(None), folder):
        raise Notice(notice)
    return f"{len(list(folder.glob('[!.]*.ipynb')))} in {folder}"


def kernel() -> str:
    from jupyter_client.kernelspec import get_kernel_spec

    spec = get_kernel_spec("python3")
    program = Path(spec.argv[0])
    # Jupyter replaces a bare "python" with its own interpreter.
    if program.is_absolute() and program.parent != Path(sys.executable).parent:
        raise Notice(
            f"The kernel python3 runs {program}, which may lack the course. If imports fail in a "
            f"notebook, delete {spec.resource_dir}."
        )
    return "Notebooks run on this Python."


def mock_model() -> str:
    from course_lib.endpoint import connect
    from course_lib.mock import Planner

    try:
        llm = connect(Planner())
    except OSError as error:
        raise Problem(
            f"Cannot listen on 127.0.0.1 ({error}). Allow it in your firewall."
        ) from error
    llm.openai().chat.completions.create(
        model=llm.model_name, messages=[{"role": "user", "content": "Hello"}]
    )
    llm.anthropic().messages.create(
        model=llm.model_name, max_tokens=200, messages=[{"role": "user", "content": "Hello"}]
    )
    return "It answers both SDKs."


def real_model() -> str:
    from course_lib.agent.client import ClientModel
    from course_lib.conversation import Message, ProviderError, Request, ToolSpec
    from course_lib.endpoint import CapReached
    from course_lib.endpoint.connection import connect_live
    from course_lib.endpoint.live.settings import read_settings
    from course_lib.endpoint.live.variables import SettingsError, belongs_to_another_user, folders

    try:
        settings = read_settings()
        if settings is None:
            misnamed = [folder / ".env.txt" for folder in folders()]  # as Notepad saves it
            if path := next(filter(Path.is_file, misnamed), None):
                raise Notice(f"{path} is not read. Rename it to .env.")
            files = filter(Path.is_file, (folder / ".env" for folder in folders()))
            if path := next(filter(belongs_to_another_user, files), None):
                raise Notice(f"{path} belongs to another user, and is not read. Make your own.")
            return "None is on, so the mock answers. COURSE_LLM turns one on."
        llm = connect_live(settings)
        client = llm.anthropic() if settings.provider == "anthropic" else llm.openai()
        # With a tool, because a model that refuses tools is of no use to the course.
        greeting, tool = Message("user", "Say hello."), ToolSpec("wave", "Wave a hand.")
        # A model that thinks first needs room for that too.
        request = Request((greeting,), (tool,), max_tokens=4096, model=llm.model_name)
        reply = ClientModel(client, None, timeout=120)(request)
    except (SettingsError, ProviderError, CapReached) as error:
        raise Problem(str(error)) from None
    if reply.ending == "cut_off" or not (reply.text.strip() or reply.calls):
        raise Problem(
            f"{llm.model_name} at {settings.host} sent no answer (its reply ended with"
            f" {reply.ending}). Try again, or set CHAT_MODEL to another model."
        )
    return f"{llm.model_name} at {settings.host} answers ({llm.trace.usage.total_tokens} tokens)."


def docker() -> str:
    from course_lib.sandbox.engine import docker_status

    status = docker_status()
    if not status.ok:
        raise Notice(f"{status.message} Docker is optional.")
    return status.message


def sandbox() -> str:
    from course_lib.sandbox import Sandbox, SandboxError

    try:
        with Sandbox() as box:
            result = box.run("print(6 * 7)")
    except (SandboxError, ValueError) as error:
        raise Problem(str(error)) from error
    if result.stdout != "42\n":
        raise Problem(f"{box.backend} ran a test program wrongly: {result}. {reinstall()}")
    return f"Code runs in {box.backend}."


# A check returns what it found, or raises Notice or Problem. It imports what it needs itself,
# so that a broken package fails one line and not the command.
CHECKS: dict[str, Callable[[], str]] = {
    "Python": python,
    "Packages": packages,
    "Chapters": chapters,
    "Kernel": kernel,
    "Mock model": mock_model,
    "Real model": real_model,
    "Docker": docker,
    "Sandbox": sandbox,
}
