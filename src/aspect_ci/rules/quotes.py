"""Finds a rule's words in a KB, and says what an edit did to it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from aspect_ci.records.rules import ActiveRule
from aspect_ci.records.run import RuleChange

_WORD = re.compile(r"[^\W_]+")
_SHORTEST = 2  # words in a quote
_CLEARLY_MORE = 0.2  # of a paraphrase's words


@lru_cache(maxsize=256)
def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.lower()))} "


def holds(texts: Iterable[str], quote: str) -> bool:
    """Word for word. Case, punctuation, markup and line breaks don't count."""
    wanted = _words(quote)
    return len(wanted.split()) >= _SHORTEST and any(wanted in _words(text) for text in texts)


def as_written(texts: Iterable[str], quote: str) -> str | None:
    """The KB's own spelling of a quote, on one line. None if the KB does not hold it."""
    flat = " ".join(quote.split())
    words = re.compile(r"[\W_]+".join(map(re.escape, _WORD.findall(quote))), re.IGNORECASE)
    for text in (" ".join(text.split()) for text in texts if holds([text], quote)):
        if flat in text:
            return flat
        if found := words.search(text):
            start = text.rfind(" ", 0, found.start()) + 1
            return text[start : found.end()] + text[found.end() :].partition(" ")[0]
    return None


def _likeness(texts: Iterable[str], says: str) -> float:
    """The largest share of the rule's words that two adjacent lines hold."""
    wanted = set(_WORD.findall(says.lower()))
    lines = [wanted.intersection(_WORD.findall(n)) for t in texts for n in t.lower().split("\n")]
    pairs = zip(lines, [*lines[1:], set()], strict=False)
    return max((len(a | b) for a, b in pairs), default=0) / (len(wanted) or 1)


def change_of(rule: ActiveRule, before: Iterable[str], after: Iterable[str]) -> RuleChange:
    """A user's rule may paraphrase the KB, and is then placed by the words that they share."""
    before, after = list(before), list(after)
    was, now = holds(before, rule.says), holds(after, rule.says)
    if was != now:
        return "added" if now else "removed"
    if before == after:
        return "kept"
    if now:
        return "changed" if rule.edited else "kept"
    then, later = _likeness(before, rule.says), _likeness(after, rule.says)
    if abs(later - then) >= _CLEARLY_MORE and max(then, later) >= 0.5:
        return "added" if later > then else "removed"
    return "unknown" if before else "added"
