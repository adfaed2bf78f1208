from course_lib.agent.feedback import Feedback


def thrifty_reflexion(agent, critic, task, checker, max_tokens):
    notes, spent = [], 0
    while spent < max_tokens:
        result = agent.run("\n".join([task, *notes[-3:]]))
        spent += result.usage.total_tokens
        feedback = checker(result.answer) if result.ok else Feedback(False, result.detail)
        if feedback.passed:
            return result.answer, spent
        if spent >= max_tokens:
            break
        review = critic.run(f"{task}\n{result.answer}\n{feedback.text}\nWhat went wrong?")
        spent += review.usage.total_tokens
        notes.append(review.answer)
    return None, spent
