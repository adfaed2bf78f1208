import re

from course_lib.react import Action, Finish


def parse_brackets(text):
    found = re.search(r"^Action(?: \d+)?: *(\w+)\[(.*)\] *$", text, re.MULTILINE)
    if not found:
        raise ValueError("Write Action: Tool[input], or Action: Finish[answer].")
    name, given = found.groups()
    return Finish(given) if name == "Finish" else Action(name, given)
