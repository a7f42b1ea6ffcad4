"""Makes a request out of what people wrote about a change."""

import posixpath
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

MAX_REQUEST = 6000
_MOST_CASES = 8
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
_HOW_SECTION = re.compile(
    r"#+ *(the )?(fix|solution|implementation|approach|root cause|test)", re.I
)
_HOW = re.compile(
    r"[-* ]*((?-i:Fix|Solution|Root cause|Tests?)\**:\s|(the|this) (fix|solution)\b"
    r"|fix(ed)? (this |it )?by\b|(use|route|extend|switch|refactor|call|move|replace|guard) )",
    re.IGNORECASE,
)


def _clean(text: str) -> str:
    text = _COMMENT.sub("", text.replace("\r\n", "\n")[: 10 * MAX_REQUEST])
    text = _FENCE.sub(lambda block: "" if _DIFF.search(block[2]) else block[0], text)
    text = _REFERENCE.sub("", _NOISE.sub("", text.partition("\ndiff --git ")[0]))
    lines = (line.rstrip() for line in textwrap.dedent(text).expandtabs(4).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _words(text: str) -> str:
    return " ".join(text.lower().replace("`", "").split())


def _paragraphs(text: str) -> list[str]:
    """A code block is one, whatever blank lines it has."""
    paragraphs: list[str] = []
    for part in filter(None, text.split("\n\n")):
        if paragraphs and paragraphs[-1].count("```") % 2:
            paragraphs[-1] += f"\n\n{part}"
        else:
            paragraphs.append(part)
    return paragraphs


def without_the_fix(message: str, private: Collection[str]) -> str:
    """Without the passages that say how it was done, or that have a `private` name in them."""
    subject, *body = _paragraphs(_clean(message)) or [""]
    kept, in_section = [subject], False
    for paragraph in body:
        if paragraph.startswith("#"):
            in_section = bool(_HOW_SECTION.match(paragraph))
        names = re.findall(r"\w+", paragraph)
        if not (in_section or _HOW.match(paragraph) or any(name in private for name in names)):
            kept.append(paragraph)
    return "\n\n".join(kept)


def request_from(texts: Iterable[str]) -> str:
    """The texts in order, without trailers, checklists, diffs and repeats."""
    kept: list[str] = []
    for text in map(_clean, texts):
        for paragraph in _paragraphs(text):
            if _words(paragraph).lstrip("*- ") not in _words(" ".join(kept)):
                kept.append(paragraph)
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


def without_paths(request: str, paths: Iterable[str]) -> str:
    """Finding where to work is part of the task, and what a KB is for."""
    for path in paths:
        name = re.escape(posixpath.basename(path))
        request = re.sub(rf"(?<![\w.-])(`*)([\w.-]*/)*{name}(:\d+)?\1(?!\w)", "the code", request)
    return request


def cases_of(tests: Iterable[str]) -> list[str]:
    """What the tests' titles say, where they say something."""
    titles = (re.sub(r"\[.*|^test_?", "", t.rpartition("::")[2], flags=re.I | re.S) for t in tests)
    spaced = (t if " " in t else re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", t).lower() for t in titles)
    cases = [f'"{title.strip()}"' for title in dict.fromkeys(spaced) if len(title.split()) >= 3]
    return [f"Cases to cover: {', '.join(cases)}."] if 0 < len(cases) <= _MOST_CASES else []


def is_terse(request: str) -> bool:
    return len(re.findall(r"[^\W\d]{2,}", request)) < _FEWEST_WORDS
