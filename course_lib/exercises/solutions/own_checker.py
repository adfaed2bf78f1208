from course_lib.agent.feedback import Feedback


def mentions(names):
    def checker(answer):
        missing = [name for name in names if name.lower() not in answer.lower()]
        if missing:
            return Feedback(False, f"Also mention: {', '.join(missing)}.")
        return Feedback(True)

    return checker
