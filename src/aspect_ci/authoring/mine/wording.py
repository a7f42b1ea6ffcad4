"""Makes a request out of what people wrote about a change."""

import re
import textwrap
from collections.abc import Iterable, Sequence

MAX_REQUEST = 6000
_MAX_DIFF = 30_000
_FEWEST_WORDS = 15
_GONE = "[…]"
_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})(.*?)(?:^ {0,3}\1[`~]*[ \t]*$|\Z)", re.M | re.S)
_DIFF = re.compile(r"\A\s?(diff|patch|suggestion)\b|^@@ -\d", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_NOISE = re.compile(
    r"^[ \t]*([\w-]+-(by|id|to): .*|Merge (pull request|(remote-tracking )?branch) .*|"
    r"See merge request .*|\(cherry picked from .*|[-*] \[[ xX]\] .*|[-=^~]{3,}|"
    r"\[pre-commit\.ci\].*|for more information, see \S+|(#+ )?\[?unreleased\]?|"
    r"([-*] )?((close|fixe?|resolve|ref)[sd]?|see):?"
    r"([ ,]+([\w./-]*#\d+|https?://[^\s,]+|and|closes|fixes|resolves))+\.?)[ \t]*$\n?",
    re.IGNORECASE | re.MULTILINE,
)
# A model can't follow these, and an agent with a network could follow them to the solution.
_REFERENCE = re.compile(
    r" ?(\(#\d+\)|[:{](issue|pr|user)[:}]`[^`\n]*`|\(?\[#\d+\]\(\S+\)\)?|"
    r"https?://\S{1,300}/(pull|commit|compare|merge_requests)/[^\s)]+)"
)
_REWRITE = """\
Below are notes on a change that was made to a repository, the change, and its tests. Write the \
request that a colleague could have filed before the change was made, for a developer who will \
see the old source but neither the change nor the tests.

- Say what is wrong or missing, and every behaviour that the tests check.
- Give each new name, message and value that the tests rely on exactly.
- Say nothing of how to implement it, and quote no line of the change.
- Answer with the request alone, in at most 250 words.

# Notes

{notes}

# The change

{source}

# Its tests

{tests}
"""


def _clean(text: str) -> str:
    text = _COMMENT.sub("", text.replace("\r\n", "\n")[: 10 * MAX_REQUEST])
    text = _FENCE.sub(lambda block: "" if _DIFF.search(block[2]) else block[0], text)
    text = _REFERENCE.sub("", _NOISE.sub("", text.partition("\ndiff --git ")[0]))
    lines = (line.rstrip() for line in textwrap.dedent(text).expandtabs(4).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _words(text: str) -> str:
    return " ".join(text.lower().replace("`", "").split())


def request_from(texts: Iterable[str]) -> str:
    """The texts in order, without trailers, checklists, diffs and repeats."""
    kept: list[str] = []
    for text in map(_clean, texts):
        said = _words(" ".join(kept))
        first, _, rest = text.partition("\n\n")
        if _words(first) in said:
            text = "" if _words(rest) in said else rest
        kept += [text] if text else []
    whole = "\n\n".join(kept)
    return whole if len(whole) <= MAX_REQUEST else f"{whole[:MAX_REQUEST].rsplit(None, 1)[0]} …"


def without(request: str, lines: Sequence[str]) -> str:
    """Takes out these lines of a solution, however spaced, and any code block that holds one."""
    for line in sorted(lines, key=len, reverse=True):
        pattern = re.compile(r"\s*".join(map(re.escape, "".join(line.split()))))
        for block in [found[0] for found in _FENCE.finditer(request)]:
            request = request.replace(block, _GONE) if pattern.search(block) else request
        request = pattern.sub(_GONE, request)
    return request


def is_terse(request: str) -> bool:
    return len(re.findall(r"[^\W\d]{2,}", request)) < _FEWEST_WORDS


def rewrite_prompt(notes: str, source: str, tests: str) -> str:
    return _REWRITE.format(notes=notes, source=source[:_MAX_DIFF], tests=tests[:_MAX_DIFF])
