import json


def run_resumably(agent, tasks, path):
    def append(text):
        with path.open("a", encoding="utf-8") as file:
            file.write(text)

    saved = path.read_text(encoding="utf-8") if path.exists() else ""
    if saved and not saved.endswith("\n"):
        append("\n")
    answers = {}
    for line in saved.splitlines():
        try:
            record = json.loads(line)
        except ValueError:
            continue
        answers[record["id"]] = record["answer"]
    for key, text in tasks.items():
        if key not in answers:
            try:
                answers[key] = agent(text)
            except ConnectionError:
                continue
            append(json.dumps({"id": key, "answer": answers[key]}) + "\n")
    return answers
