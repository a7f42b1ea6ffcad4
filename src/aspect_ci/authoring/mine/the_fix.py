"""Takes out of a commit's message what tells how the change was made, or where."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from aspect_ci.authoring.mine.outline import WORD
from aspect_ci.authoring.mine.wording import clean, paragraphs

_HOW_SECTION = re.compile(
    r"#+ *(the )?(fix|solution|implementation|approach|root cause|test)", re.IGNORECASE
)
# How a sentence starts that turns from the problem to its fix, or to the testing of that.
_HOW = re.compile(
    r"""[-* ]*(?:(?:also|instead|now|so),?\s+)?(?:
        (?-i:Fix|Solution|Root\ cause|Tests?)\**:\s
        | (?:the|this)\s+(?:fix|solution)\b
        | fix(?:ed)?\s+(?:this\s+|it\s+)?by\b
        | (?:use|route|extend|switch|refactor|call|move|replace|guard|compare|collect|check|track
            |wrap|store|cache|compute|rewrite|iterate|copy|match|verified|tested)\s
        | add(?:s|ed)?\s+(?:[\w-]+\s+){0,2}(?:tests?|guard|check)\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_BETWEEN_ITEMS = re.compile(r"\n(?= *[-*] )")
_BETWEEN_SENTENCES = re.compile(r"(?<=[^\s.][.!?]\s)(?<!e\.g\.\s)(?<!i\.e\.\s)")
_QUOTED = re.compile(r"`([^`]+)`")
_IDENTIFIER = re.compile(r"\w*(?:[a-z0-9][A-Z]|_[a-zA-Z]|[A-Z]{5})\w*")  # unlike any plain word
_SHORTEST_QUOTE = 4


def _squeezed(text: str) -> str:
    return "".join(text.split())


@dataclass(frozen=True)
class Internals:
    """The code that a change edits, apart from what a caller sees of it."""

    edited: str  # the lines of source that it adds and removes, and the names around them
    public: str  # its tests, and the expectations that come from them

    def are_in(self, sentence: str) -> bool:
        names = set(_IDENTIFIER.findall(sentence)).intersection(WORD.findall(self.edited))
        if names.difference(WORD.findall(self.public)):
            return True
        edited, public = _squeezed(self.edited), _squeezed(self.public)
        quotes = (_squeezed(quote).removesuffix("()") for quote in _QUOTED.findall(sentence))
        return any(len(q) >= _SHORTEST_QUOTE and q in edited and q not in public for q in quotes)


def _problem_in(passage: str, internals: Internals) -> Iterable[str]:
    for sentence in _BETWEEN_SENTENCES.split(passage):
        if _HOW.match(sentence):
            return
        if not internals.are_in(sentence):
            yield sentence


def without_the_fix(message: str, internals: Internals) -> str:
    """Its subject, and the sentences that say what was wrong or is wanted."""
    subject, *body = paragraphs(clean(message)) or [""]
    kept, in_section = [subject], False
    for paragraph in body:
        if paragraph.startswith("#"):
            in_section = bool(_HOW_SECTION.match(paragraph))
        if "```" in paragraph:  # an example, which is whole or nothing
            items = [] if internals.are_in(paragraph) or _HOW.match(paragraph) else [paragraph]
        else:
            passages = _BETWEEN_ITEMS.split(paragraph)
            items = ["".join(_problem_in(one, internals)).rstrip() for one in passages]
        if any(items) and not in_section:
            kept.append("\n".join(filter(None, items)))
    return "\n\n".join(kept)
