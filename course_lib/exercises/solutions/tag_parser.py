import re

from langchain_classic.agents import AgentOutputParser
from langchain_core.agents import AgentAction, AgentFinish
from langchain_core.exceptions import OutputParserException

STEP = r"<tool>(.*?)</tool>\s*<input>(.*?)</input>|<answer>(.*?)</answer>"
TAGS = "Write <tool>name</tool> <input>text</input>, or <answer>text</answer>."


class TagParser(AgentOutputParser):
    def parse(self, text):
        found = re.search(STEP, text, re.DOTALL)
        if not found:
            raise OutputParserException(
                "No step found.", observation=TAGS, llm_output=text, send_to_llm=True
            )
        name, given, answer = found.groups()
        log = text[: found.end()]
        if answer is not None:
            return AgentFinish({"output": answer.strip()}, log)
        return AgentAction(name.strip(), given.strip(), log)
