from course_lib import Message


def compacted(history, summarise):
    cut = max(i for i, message in enumerate(history) if message.role == "assistant")
    old = history[1:cut]
    summary = summarise(old)
    if not summary:
        return list(history)
    said = [m for m in old if m.role == "user" and not m.text.startswith("[Summary]")]
    return [history[0], *said, Message("user", f"[Summary] {summary}"), *history[cut:]]
