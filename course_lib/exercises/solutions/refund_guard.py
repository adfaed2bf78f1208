def refund_guard(call):
    match call.name, call.arguments:
        case "get_order", _:
            return None
        case "refund", {"amount": amount} if type(amount) in (int, float):
            return None if 0 < amount <= 100 else "a refund is above 0 and at most 100"
    return "only get_order, and refund with a number as its amount, are allowed"
