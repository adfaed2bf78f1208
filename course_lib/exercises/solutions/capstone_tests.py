PROBE = """
try:
    print("OUTCOME", "returned", repr({call}))
except Exception as error:
    print("OUTCOME", "raised", type(error).__name__)
"""


def run_tests(box, code, cases):
    failures = []
    for call, expected in cases.items():
        ran = box.run(code + PROBE.format(call=call), timeout=5)
        _, marker, outcome = ran.stdout.rpartition("OUTCOME ")
        if not (ran.ok and marker):
            why = ran.limit or ran.stderr.strip().rpartition("\n")[2] or "an early exit"
            return [f"{call} did not return: {why}"]
        if outcome.strip() != f"returned {expected!r}":
            failures.append(f"{call} {outcome.strip()}, expected {expected!r}")
    return failures
