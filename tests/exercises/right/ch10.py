import re
from collections import deque

from course_lib.agent.feedback import Feedback


def by_pattern(names):
    def lacking(answer):
        return {name for name in names if not re.search(re.escape(name), answer, re.IGNORECASE)}

    return lambda answer: Feedback(not lacking(answer), f"missing: {lacking(answer)}".upper())


def repeats_first(agent, task, checker, max_attempts):
    answers, feedback, result = [], None, None
    while len(answers) < max_attempts:
        result = agent.resume(result, f"Not yet. {feedback.text}") if answers else agent.run(task)
        if not result.ok or result.answer in answers:
            break
        answers.append(result.answer)
        if feedback := checker(result.answer):
            return result.answer


def taking_turns(agent, critic, task, checker, max_tokens):
    notes, left, question = deque(maxlen=3), max_tokens, None
    while left > 0:
        result = critic.run(question) if question else agent.run(f"Lessons: {list(notes)}\n{task}")
        left -= result.usage.total_tokens
        if question:
            notes.appendleft(result.answer)
            question = None
        elif feedback := checker(result.answer):
            return result.answer, max_tokens - left
        else:
            question = f"{feedback.text} {[message.text for message in result.history]}"
    return None, max_tokens - left


RIGHT = {
    "own-checker": [by_pattern],
    "patient-revise": [repeats_first],
    "thrifty-reflexion": [taking_turns],
}
