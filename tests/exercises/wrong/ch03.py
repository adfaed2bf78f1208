ABANDONED_LOOP = """
from concurrent.futures import ThreadPoolExecutor
from course_lib.agent import Agent

def timed_loop(client, model, tools, task, seconds):
    future = ThreadPoolExecutor(1).submit(Agent(client, model, tools).run, task)
    try:
        return future.result(seconds).answer
    except TimeoutError:
        return "Stopped."
"""

WRONG = {
    "step-cap": [
        ("for _ in range(max_steps):", "while True:", "still going after"),
        ("range(max_steps)", "range(max_steps + 1)", "A step is one request"),
        ('return f"Stopped: no answer after {max_steps} steps."', "return text", "passed off"),
        ("max_steps=10", "max_steps=1", "still waiting for a tool"),
    ],
    "honest-endings": [
        ('"Stopped: the model refused."', 'message.refusal or "Stopped"', "The model refuses"),
        (' or reason == "content_filter"', "", 'finish_reason was "content_filter"'),
        ('reason == "length"', 'reason == "length" and message.tool_calls', "passed off"),
        ('return "Stopped: the model refused."', 'return ""', 'After a finish_reason of "content'),
        (' or "Stopped: the reply was empty."', ' or ""', "holds nothing"),
        ('reason == "length"', 'reason == "length" and not message.tool_calls', 'was "length"'),
    ],
    "open-calls": [
        (None, "def close_calls(messages): return messages", "never got a result"),
        (None, "def close_calls(messages): return messages[:1]", "Keep the model's calls"),
        (', "is_error": True', "", "is_error"),
        ("for m in after", "for m in []", "lost its result"),
    ],
    "deadline": [
        ("in_time(result_of, tools, call)", "result_of(tools, call)", "a tool that hung"),
        ("in_time(client.messages.create, ", "client.messages.create(", "a provider that hung"),
        ("left = deadline - time.monotonic()", "left = seconds", "for the whole run"),
        (None, ABANDONED_LOOP, "went on sending requests"),
    ],
}
