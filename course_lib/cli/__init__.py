"""The `course` command. Each verb is the click command `command` in the file of its name."""

import importlib
import io
import sys

import click

__all__ = ["main"]

VERBS = (
    "lab",
    "init",
    "update",
    "progress",
    "demo",
    "doctor",
    "serve",
    "grade",
    "handout",
    "export",
    "record",
)


class Verbs(click.Group):
    """Imports a verb only when it is asked for, so that none pays for another's imports."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group("course", cls=Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agent-loop-course")
def main() -> None:
    """A Jupyter course on the agent loop."""
    for stream in (sys.stdout, sys.stderr):
        # A legacy console cannot show every character, which is no reason to crash.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
