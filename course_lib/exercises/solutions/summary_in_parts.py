from course_lib import ProviderError


def summarise_all(pages, ask):
    summary, size = "", len(pages)
    while pages:
        try:
            summary = ask(summary, pages[:size])
            pages = pages[size:]
        except ProviderError as error:
            if error.kind != "context_overflow" or size == 1:
                raise
            size //= 2
    return summary
