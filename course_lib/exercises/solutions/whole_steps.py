def newest_steps(history, max_messages):
    cut = max(len(history) - (max_messages - 1), 1)
    while cut < len(history) and history[cut].role == "tool":
        cut += 1
    return [history[0], *history[cut:]]
