from course_lib.evaluation import exact_match


def react_then_vote(react, think, question, samples):
    answer = react(question)
    if answer is not None:
        return answer
    votes = [think(question) for _ in range(samples)]
    return max(votes, key=lambda one: sum(exact_match(one, vote) for vote in votes))
