import json


def collect_calls(chunks):
    heads, texts, finished = {}, {}, False
    for chunk in chunks:
        choice = chunk.choices[0]
        finished = finished or choice.finish_reason is not None
        for piece in choice.delta.tool_calls or []:
            index = piece.index
            heads.setdefault(index, (piece.id, piece.function.name))
            texts[index] = texts.get(index, "") + (piece.function.arguments or "")
    if not finished:
        return None
    return [(*heads[index], json.loads(texts[index])) for index in sorted(heads)]
