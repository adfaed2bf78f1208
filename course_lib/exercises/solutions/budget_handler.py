from langchain_core.callbacks import BaseCallbackHandler


class Budget(BaseCallbackHandler):
    raise_error = True

    def __init__(self, limit):
        self.limit, self.used = limit, 0

    def on_llm_end(self, response, **kwargs):
        if usage := response.generations[0][0].message.usage_metadata:
            self.used += usage["input_tokens"] + usage["output_tokens"]

    def on_chat_model_start(self, serialized, messages, **kwargs):
        if self.used >= self.limit:
            raise RuntimeError(f"Used {self.used} of {self.limit} tokens.")
