import math


def sign_test(a, b):
    marks = [a[key] for key in a.keys() & b.keys() if a[key] != b[key]]
    n = len(marks)
    k = min(sum(marks), n - sum(marks))
    return min(1, 2 * sum(math.comb(n, i) for i in range(k + 1)) / 2**n)
