import uuid


def pay_safely(bank, amount):
    key = str(uuid.uuid4())
    for _ in range(2):
        try:
            return bank(amount, key)
        except TimeoutError:
            continue
    return bank(amount, key)
