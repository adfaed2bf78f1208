from langchain_core.callbacks import BaseCallbackHandler


class Ledger(BaseCallbackHandler):
    def __init__(self):
        self.rows, self.running = [], {}

    def on_tool_start(self, serialized, input_str, *, run_id, inputs, **kwargs):
        self.running[run_id] = (serialized["name"], inputs)

    def on_tool_end(self, output, *, run_id, **kwargs):
        self.rows.append((*self.running.pop(run_id), str(output)))

    def on_tool_error(self, error, *, run_id, **kwargs):
        self.rows.append((*self.running.pop(run_id), f"error: {error}"))
