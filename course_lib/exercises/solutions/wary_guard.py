def make_guard(ask):
    exposed = False

    def guard(call):
        nonlocal exposed
        if call.name not in ("read_file", "read_page", "send_file"):
            return "this tool is not allowed"
        exposed = exposed or call.name == "read_page"
        if call.name == "send_file" and exposed and not ask(call):
            return "the user did not approve it"
        return None

    return guard
