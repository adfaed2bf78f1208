WRONG = {
    "first-task": [
        ("What is the weather in ", "", "did not look up"),
        ("{expression}", "{eval(expression)}", "leave the sum"),
        ("{city}", "Beijing", "The check passed the city"),
        (", and what is {expression}", "", "leave the sum to the agent"),
        ("return f", "f", "Return the task as a string"),
        (None, "def make_task(city, expression): return 1 / 0", "ZeroDivisionError"),
    ],
}
