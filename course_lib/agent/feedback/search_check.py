"""Feedback from a search: each sentence of the answer needs a passage that says the same."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from course_lib.agent.feedback.checker import Feedback, clipped, listed
from course_lib.agent.feedback.extraction import (
    FILLER,
    MAX_ANSWER,
    NUMBER,
    TOO_LONG,
    in_order,
    plain,
    terms,
    tidy,
)

_MAX_CLAIMS = 20
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。\n]")
_CLAUSE_END = re.compile(r";|,(?!\d{3})|\b(?:and|but|while|whereas)\b")
_NAME = re.compile(r"[A-Z]\w+(?: [A-Z]\w+)*")
_TITLE = re.compile(r"([^:.\n]{1,80}): ")
_DENIAL = re.compile(r"\b(?:not|no|never|cannot|neither|nor|without)\b|n['’]t\b|[不没未]")
# Words that make a statement less than a fact. A claim may not drop one.
_HEDGE = re.compile(
    r"\b(?:may(?! \d)|might|could|would|perhaps|possibly|probably|allegedly|reportedly|supposedly"
    r"|rumou?red|planned|proposed|former(?:ly)?|almost|nearly|if|unless|except"
    r"|(?:more|less|fewer) than|at (?:least|most)|(?:over|under|up to)(?= \d)"
    r"|(?:second|third)(?=[ -](?:\w+est|most)\b))\b|可能|据说|据称|曾经|计划|如果|超过|至少"
)
_COPULA = re.compile(r"\b(?:is|are|was|were)\b|[是为]")
_REFERS_BACK = re.compile(r"\W*(?:it|its|they|their|he|his|she|her|this)\b|\W*[它他她其]", re.I)


def says_the_same(claim: str, passage: str) -> bool:
    """Whether each clause of the claim has all its words and numbers in one clause of the passage.

    They have to come in its order, since that says who did what to whom. The passage's title
    counts as part of every clause, a denial has to be on both sides, and a hedge has to stay.
    """
    title = _TITLE.match(passage)
    subject = set(terms(title[1])) if title else set()
    body = passage[title.end() :] if title else passage
    sources = [
        clause
        for sentence in _SENTENCE_END.split(body)
        if not sentence.endswith("?")
        for clause in _CLAUSE_END.split(plain(sentence))
    ]
    return all(
        any(_follows_from(clause, source, subject) for source in sources)
        for clause in _CLAUSE_END.split(plain(claim))
        if terms(clause)
    )


def _follows_from(clause: str, source: str, subject: set[str]) -> bool:
    known = terms(source)
    if not set(terms(clause)) <= subject.union(known) or _denies(clause) != _denies(source):
        return False
    if not set(_HEDGE.findall(source)) <= set(_HEDGE.findall(clause)):
        return False
    # A lone number may stand anywhere ("In 1871 ..."), and so may either side of an "is".
    numbers = [term for term in known if NUMBER.fullmatch(term)]
    free = set(numbers if len(numbers) == 1 else ())
    return all(
        in_order([term for term in terms(side) if term in known and term not in free], known)
        for side in _COPULA.split(clause)
    )


@dataclass(frozen=True)
class SearchCheck:
    """`search` takes a query and gives text. `supports(claim, passage)` judges what it found."""

    search: Callable[[str], str]
    supports: Callable[[str, str], bool] = says_the_same

    def __call__(self, answer: str) -> Feedback:
        if len(answer) > MAX_ANSWER:
            return Feedback(False, TOO_LONG)
        sentences = _SENTENCE_END.split(re.sub(r"^[ \t]*\d+[.)] ", "", tidy(answer), flags=re.M))
        claims = [sentence.strip() for sentence in sentences if terms(sentence)]
        if not claims or any(len(terms(claim)) < 2 for claim in claims):
            return Feedback(False, "State each fact as a full sentence that names its subject.")
        if len(claims) > _MAX_CLAIMS:
            return Feedback(False, f"Too much to check. Use at most {_MAX_CLAIMS} sentences.")
        problems = list(self._unsupported(claims))
        return Feedback(not problems, listed(problems) or "The search supports every sentence.")

    def _unsupported(self, claims: list[str]) -> Iterator[str]:
        passages: list[str] = []
        for claim in claims:
            if not (passages and _REFERS_BACK.match(claim)):  # "It" keeps to the last subject
                passages = self._look_up(claim)
            if proof := next((p for p in passages if self.supports(claim, p)), None):
                passages = [proof]
            else:
                found = clipped(passages[0], 500) if passages else "nothing"
                yield f'Not supported: "{clipped(claim, 200)}"\nThe search found: {found}'

    def _look_up(self, claim: str) -> list[str]:
        """Search for the claim's keywords, and for the first names in it."""
        words = re.findall(r"\w+", plain(claim))
        keywords = " ".join(word for word in words if not FILLER.fullmatch(word))[:100].strip()
        names = [name for name in _NAME.findall(claim) if terms(name)][:2]
        passages = []
        for query in dict.fromkeys([keywords, *names]):
            # "No results for 'QUERY'" has every word of the claim, and must not count as proof.
            echo = (
                rf"[^.\n:]{{0,80}}(?:\b(?:for|match|matches|matching)\b:? |['\"]){re.escape(query)}"
            )
            found = re.sub(rf"{echo}['\"]?[.:]?", "", self.search(query)[:MAX_ANSWER]).strip()
            if found and found != query:
                passages.append(found)
        return passages


def _denies(clause: str) -> bool:
    return bool(_DENIAL.search(clause))
