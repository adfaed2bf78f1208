"""Sphinx's English search, taught Chinese and numbers.

Chinese has no spaces, so the index holds each character and each pair of neighbours, and a query
asks for all of its pairs. That needs no dictionary. Sphinx drops a word of digits alone, such as
the status 429, so both sides add a space to it.
"""

import re
from itertools import pairwise

from sphinx.search.en import SearchEnglish

_HAN = r"\u3400-\u9fff"


class Search(SearchEnglish):
    js_splitter_code = rf"""
        var splitQuery = (query) =>
          (query.match(/[{_HAN}]+|(?:(?![{_HAN}])[\p{{L}}\p{{N}}_])+/gu) ?? []).flatMap((word) => {{
            if (/^[{_HAN}]{{2}}/.test(word)) return [...word.slice(1)].map((c, i) => word[i] + c);
            return /^\d+$/.test(word) ? word + " " : word;
          }});
    """

    def split(self, input: str) -> list[str]:
        words = [f"{w} " if w.isdigit() else w for w in re.findall(rf"[^\W{_HAN}]+", input)]
        # `retry` should find `retry_after` too.
        words += [part for word in words if "_" in word for part in word.split("_") if part]
        for run in re.findall(f"[{_HAN}]+", input):
            words += [*run, *map("".join, pairwise(run))]
        return words
