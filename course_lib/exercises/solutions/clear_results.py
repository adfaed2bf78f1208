from dataclasses import replace


def clear_old(history, keep):
    results = [i for i, message in enumerate(history) if message.role == "tool"]
    old = results[: max(len(results) - keep, 0)]
    return [replace(m, text="[cleared]") if i in old else m for i, m in enumerate(history)]
