import re


def cut_reply(text):
    return re.split(r"^Observation(?: \d+)?:", text, flags=re.MULTILINE)[0].rstrip()
