"""Mutate each solution with mutmut, and show the mutants that its check lets pass.

python -m pip install --group mutation
python scripts/mutate.py 04 sign-test     # chapters or exercises; nothing for all

A mutant that passes and breaks a requirement in the exercise's text is a hole in the check.
"""

import difflib
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import click
import libcst
from mutmut.mutation.file_mutation import create_mutations

from course_lib.exercises.catalogue import by_chapter
from course_lib.exercises.checking import judge
from course_lib.exercises.exercise import Exercise


def mutants(source: str, strings: bool) -> Iterator[str]:
    """mutmut's own runner wants a process and a test suite, and a check is one call."""
    # mutmut skips a decorated function, such as a @tool, so it sees the decorator as a comment.
    hidden = re.sub(r"(?m)^( *)@", r"\1# @", source)
    module, mutations, *_ = create_mutations("solution.py", hidden)
    for mutation in mutations:
        if strings or not isinstance(mutation.original_node, libcst.BaseString):
            mutant = module.deep_replace(mutation.original_node, mutation.mutated_node)
            yield mutant.code.replace("# @", "@")


def passes(exercise: Exercise, source: str) -> bool:
    names: dict[str, object] = {"__name__": __name__}
    try:
        exec(compile(source, "<mutant>", "exec"), names)
    except Exception:
        return False
    return bool(judge(exercise, names.get(exercise.answer_name), seed=1))


@click.command(help=__doc__)
@click.argument("wanted", nargs=-1)
@click.option("--strings", is_flag=True, help="Mutate strings too. Most only change a wording.")
def main(wanted: tuple[str, ...], strings: bool) -> None:
    count: Counter[bool] = Counter()
    for number, exercises in by_chapter().items():
        for exercise in exercises:
            source = exercise.solution
            if not source or (wanted and not {number, exercise.name} & set(wanted)):
                continue
            began = time.monotonic()
            if not passes(exercise, source):
                raise click.ClickException(f"The solution of {exercise.name} fails its check.")
            # A mutant that never ends would otherwise use up the time that a learner is allowed.
            hurried = replace(exercise, seconds=1 + 3 * (time.monotonic() - began))
            for mutant in mutants(source, strings):
                count[passed := passes(hurried, mutant)] += 1
                if passed:
                    changes = difflib.ndiff(source.splitlines(), mutant.splitlines())
                    lines = [f"{line[0]} {line[1:].strip()}" for line in changes if line[0] in "+-"]
                    click.echo("\n    ".join([exercise.name, *lines]))
    click.echo(f"{count[True]} of {count.total()} mutants passed.")


if __name__ == "__main__":
    main()
