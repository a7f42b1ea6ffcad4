"""Fits ranked bullets into a token budget, and writes them as Markdown."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from aspect_ci.common.log_text import log_text
from aspect_ci.common.text import fence_for
from aspect_ci.kb.facts import Ref

# Paths and signatures split into more tokens than prose does.
BYTES_PER_TOKEN = 3.6
_MOST_NAMES = 30
_CUT = "- (Lower-ranked entries are left out.)\n"


def code(text: str) -> str:
    text = log_text(text).replace("\n", "\\n")
    fence = fence_for(text, 1)
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def prose(text: str) -> str:
    """A sentence from the code, with its code spans kept and no other markup."""
    parts = re.split(r"`+([^`]+)`+", log_text(" ".join(text.split())))
    return "".join(
        code(part) if index % 2 else re.sub(r"[<\[`\\]", r"\\\g<0>", part)
        for index, part in enumerate(parts)
    )


def listing(names: Sequence[str], most: int) -> str:
    shown = ", ".join(map(code, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def listing_best(ranked: Sequence[str], most: int) -> str:
    """The first few in alphabetical order, so that a change of rank among them changes no text."""
    return listing([*sorted(ranked[:most]), *ranked[most:]], most)


def located(refs: Iterable[Ref]) -> str:
    """Symbols, each group followed by its file."""
    names: dict[str, list[str]] = {}
    for ref in refs:
        names.setdefault(ref.path, []).extend([ref.name] if ref.name else [])
    return "; ".join(
        f"{listing(found, len(found))} ({code(path)})"
        if found and path
        else listing(found or [path], len(found) + 1)
        for path, found in sorted(names.items(), key=lambda item: (not item[0], item[0]))
    )


def folded(paths: Sequence[str]) -> list[str]:
    """Three or more files of one folder and type become `folder/{a,b,c}.py`."""
    groups: dict[tuple[str, str], list[str]] = {}
    for path in sorted(paths):
        folder, slash, name = path.rpartition("/")
        stem, suffix = posixpath.splitext(name)
        groups.setdefault((folder + slash, suffix), []).append(stem)
    names = []
    for (folder, suffix), stems in groups.items():
        together = len(stems) > 2 and folder
        names += [
            folder + s + suffix for s in (["{" + ",".join(stems) + "}"] if together else stems)
        ]
    return names


@dataclass(eq=False)
class Bullet:
    """Chosen by `rank`, shown by `place`, so that a change of rank moves no lines."""

    text: str
    rank: int = 0
    place: tuple[str, ...] = ()
    # The line that this one stands under, which is shown whenever this one is.
    under: "Bullet | None" = None
    # For a line that only names other bullets: it drops each one that is shown in full.
    names: "dict[Bullet, list[str]] | None" = None


def names_only(indent: str, names: dict[Bullet, list[str]], rank: int, under: Bullet) -> Bullet:
    """A last line under a heading, which names what there is no room to describe."""
    return Bullet(_also(indent, names.values()), rank, (*under.place, "~"), under, names)


def _also(indent: str, groups: Iterable[list[str]]) -> str:
    names = sorted(name for group in groups for name in group)
    return f"{indent}- Also: {listing(names, _MOST_NAMES)}" if names else ""


@dataclass(eq=False)
class Section:
    title: str
    note: str
    # Its percentage of the budget when every section has more to say.
    share: int
    bullets: Iterable[Bullet]
    _waiting: list[Bullet] = field(init=False)
    _summaries: dict[Bullet, Bullet] = field(init=False)
    _chosen: set[Bullet] = field(init=False, default_factory=set)

    def __post_init__(self) -> None:
        self._waiting = sorted(self.bullets, key=lambda e: (-e.rank, e.place, e.text))
        self._summaries = {named: line for line in self._waiting for named in line.names or ()}

    def shorten(self, folder: str, alias: str) -> None:
        for bullet in self._waiting:
            for line in filter(None, (bullet, bullet.under)):
                line.text = line.text.replace("`" + folder, "`" + alias)

    def take(self, room: int) -> int:
        """Chooses the best waiting bullets that fit in `room` bytes; gives the bytes used."""
        used = taken = 0
        for bullet in self._waiting:
            needed: list[Bullet] = []
            current: Bullet | None = bullet
            while current and current not in self._chosen:
                needed.append(current)
                current = current.under
            cost = sum(len(self._line(line).encode()) + 1 for line in needed)
            cost -= self._refund(bullet)
            if not self._chosen:
                cost += len((self._head() + _CUT).encode()) + 1
            if used + cost > room:
                break
            self._chosen.update(needed)
            used += cost
            taken += 1
        del self._waiting[:taken]
        return used

    def _refund(self, bullet: Bullet) -> int:
        """The bytes that a names-only line gives back when this bullet is shown in full."""
        summary = self._summaries.get(bullet)
        if not summary or not summary.names or summary not in self._chosen:
            return 0
        names = summary.names
        fits = sum(map(len, names.values())) <= _MOST_NAMES
        return sum(len(name) + len("``") for name in names[bullet]) if fits else 0

    def _head(self) -> str:
        return f"\n## {self.title}\n" + (f"\n{self.note}\n" if self.note else "")

    def _line(self, bullet: Bullet) -> str:
        if bullet.names is None:
            return bullet.text
        rest = (names for other, names in bullet.names.items() if other not in self._chosen)
        return _also(bullet.text.partition("-")[0], rest)

    def text(self) -> str:
        if not self._chosen:
            return ""
        shown = sorted(self._chosen, key=lambda bullet: (bullet.place, bullet.text))
        lines = "".join(text + "\n" for text in map(self._line, shown) if text)
        cut = _CUT if self._waiting else ""
        return f"{self._head()}\n{lines.lstrip()}{cut}"


def size(budget: int) -> int:
    return int(budget * BYTES_PER_TOKEN)


def fit(sections: list[Section], room: int) -> None:
    """All sections grow together, each by its share, until `room` bytes are spent."""
    total = room
    used = dict.fromkeys(sections, 0)
    for step in range(1, 1001):
        for section in sections:
            allowed = total * section.share * step // 10_000 - used[section]
            spent = section.take(min(room, allowed))
            used[section] += spent
            room -= spent
