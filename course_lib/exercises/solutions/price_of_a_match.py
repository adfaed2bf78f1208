import math


def tokens_per_match(outcomes):
    spent = sum(o.input_tokens + o.output_tokens for o in outcomes)
    matches = sum(o.exact_match for o in outcomes)
    return spent / matches if matches else math.inf
