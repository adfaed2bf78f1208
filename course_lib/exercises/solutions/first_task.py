def make_task(city, expression):
    return f"What is the weather in {city}, and what is {expression}?"
