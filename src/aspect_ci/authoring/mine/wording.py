"""Makes a request out of what people wrote about a change."""

import posixpath
import re
import textwrap
from collections.abc import Iterable, Sequence

MAX_REQUEST = 6000
_MOST_CASES = 20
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
    r"(\n {1,8}| ?)(\(((fixe|close)s )?(#|issue ?|pr ?)\d+(, [^()]*)?\)|"
    r"[:{](issue|pr|user)[:}]`[^`\n]*`|\(?\[#\d+\]\(\S+\)\)?|"
    r"https?://\S{1,300}/(pull|commit|compare|merge_requests)/[^\s)]+)"
)


def clean(text: str) -> str:
    text = _COMMENT.sub("", text.replace("\r\n", "\n")[: 10 * MAX_REQUEST])
    text = _FENCE.sub(lambda block: "" if _DIFF.search(block[2]) else block[0], text)
    text = _REFERENCE.sub("", _NOISE.sub("", text.partition("\ndiff --git ")[0]))
    lines = (line.rstrip() for line in textwrap.dedent(text).expandtabs(4).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _words(text: str) -> str:
    return " ".join(text.lower().replace("`", "").split())


def paragraphs(text: str) -> list[str]:
    """A code block is one, whatever blank lines it has."""
    found: list[str] = []
    for part in filter(None, text.split("\n\n")):
        if found and found[-1].count("```") % 2:
            found[-1] += f"\n\n{part}"
        else:
            found.append(part)
    return found


def request_from(texts: Iterable[str]) -> str:
    """The texts in order, without trailers, checklists, diffs and repeats."""
    kept: list[str] = []
    for text in map(clean, texts):
        for paragraph in paragraphs(text):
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


def _title(test: str) -> str:
    return re.sub(r"\[.*", "", test.rpartition("::")[2], flags=re.DOTALL)


def cases_of(tests: Iterable[str], new_lines: str) -> list[str]:
    """What the tests' titles say, where they say something. Of many, only those of new tests."""
    titles = list(dict.fromkeys(map(_title, tests)))
    if len(titles) > _MOST_CASES:  # a runner may put the titles of groups before a test's own
        written = {*re.findall(r"\w+", new_lines), *re.findall(r"\(['\"`](.+)['\"`],", new_lines)}
        titles = [t for t in titles if any(f" {t}".endswith(f" {own}") for own in written)]
    bare = (re.sub(r"^test_?", "", title, flags=re.IGNORECASE) for title in titles)
    spaced = (t if " " in t else re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", t).lower() for t in bare)
    cases = [f'"{title.strip()}"' for title in dict.fromkeys(spaced) if len(title.split()) >= 3]
    return [f"Cases to cover: {', '.join(cases[:_MOST_CASES])}."] if cases else []


def is_terse(notes: str, expectations: Iterable[str] = ()) -> bool:
    """Of expectations only the names count, as their other words are always the same."""
    said = " ".join([notes, *re.findall(r"`.*?`", " ".join(expectations))])
    return len(re.findall(r"[^\W\d]{2,}", said)) < _FEWEST_WORDS
