"""Splits a KB into sections, and puts it together again without some of their lines."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt

from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import agent_file, is_instructions, is_prose
from aspect_ci.rules.quotes import holds

MOST_SECTIONS = 31
_PARSER = MarkdownIt()
_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)
_QUOTED_SHARE = 0.8  # of a paragraph's words, for it to say nothing but its rules

Lines = Collection[tuple[str, int]]  # each a file, and an index into its lines


@dataclass(frozen=True)
class Section:
    file: str
    title: str
    start: int  # the index of its first line
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def places(self) -> set[tuple[str, int]]:
        return {(self.file, self.start + at) for at in range(len(self.lines))}


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _of_file(file: str, text: str, deepest: int) -> list[Section]:
    """Front matter, and a heading with no text of its own, belong to no section and always stay."""
    lines, matter = _lines(text), _FRONT_MATTER.match(text)
    first = matter[0].count("\n") if matter else 0
    tokens = _PARSER.parse("\n" * first + "".join(lines[first:]))
    starts = [(first, first, file)] + [
        (token.map[0], token.map[1], tokens[at + 1].content)
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.map and not token.level
        if int(token.tag[1]) <= deepest
    ]
    ends = [*(start for start, _, _ in starts[1:]), len(lines)]
    return [
        Section(file, title, start, tuple(lines[start:end]))
        for (start, body, title), end in zip(starts, ends, strict=True)
        if "".join(lines[body:end]).strip()
    ]


def sections_of(kb: Mapping[str, str]) -> list[Section]:
    """At the deepest headings that give few enough. Skills and settings are not screened."""
    files = [p for p in kb if is_instructions(p) or (is_prose(p) and not agent_file(p))]
    for deepest in (3, 2, 1, 0):
        found = [section for file in files for section in _of_file(file, kb[file], deepest)]
        if len(found) <= MOST_SECTIONS:
            return found
    raise InputError(f"The KB has more than {MOST_SECTIONS} files. Give `kb` fewer, for `trim`.")


def without(kb: Mapping[str, str], dropped: Lines) -> dict[str, str]:
    return {
        file: "".join(line for at, line in enumerate(_lines(text)) if (file, at) not in dropped)
        for file, text in kb.items()
    }


def lines_saying(section: Section, quotes: Sequence[str]) -> set[tuple[str, int]]:
    """The paragraphs and list items that say only these rules; or all, if no other text is left."""
    tokens = _PARSER.parse(section.text)
    spoken, other = set[int](), False
    for at, token in enumerate(tokens):
        if token.type == "paragraph_open" and token.map:
            text = "".join(section.lines[token.map[0] : token.map[1]])
            has_children = tokens[at + 3 :][:1] and tokens[at + 3].type.endswith("list_open")
            introduces = token.level and has_children
            if not introduces and _is_quoted(text, quotes):
                spoken.update(range(*token.map))
            else:
                other = True
        other = other or token.type in ("fence", "code_block", "html_block")
    if spoken and not other:
        return section.places
    return {(section.file, section.start + at) for at in spoken}


def _is_quoted(text: str, quotes: Iterable[str]) -> bool:
    def words(some: str) -> int:
        return len(re.findall(r"[^\W_]+", some))

    quotes = list(quotes)
    covered = sum(words(quote) for quote in quotes if holds([text], quote))
    return covered >= _QUOTED_SHARE * words(text) or holds(quotes, text)
