from course_lib.agent.feedback import Feedback


def patient_revise(agent, task, checker, max_attempts):
    failed = set()
    result = agent.run(task)
    for attempt in range(1, max_attempts + 1):
        feedback = checker(result.answer) if result.ok else Feedback(False, result.detail)
        if feedback.passed:
            return result.answer
        if result.answer in failed or attempt == max_attempts:
            return None
        failed.add(result.answer)
        result = agent.resume(result, feedback.text)
