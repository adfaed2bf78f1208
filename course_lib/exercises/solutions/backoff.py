import random


def my_retry(work, sleep):
    for wait in (1, 2, 4):
        try:
            return work()
        except (TimeoutError, ConnectionError) as error:
            sleep(getattr(error, "retry_after", wait * random.uniform(0.5, 1)))
    return work()
