"""Parses unified diffs: git's, diff -u's, and the looser ones that models write."""

import codecs
import re

from aspect_ci.common.text import encode
from aspect_ci.edits.kinds import BadEdit, FileDiff, Hunk, Unclosed

_HUNK = re.compile(r"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))? *@@")
_ENVELOPE = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to): (.+)")
_MOVE = re.compile(r"(rename|copy) (from|to) (.+)")
_GIT_NOTE = re.compile(r"index |(dis)?similarity index |(old|new|new file|deleted file) mode ")


def starts_file(lines: list[str], at: int) -> bool:
    line = lines[at]
    if line.startswith("--- "):
        return at + 1 < len(lines) and lines[at + 1].startswith("+++ ")
    return line.startswith(("diff --git ", "*** Begin Patch")) or bool(_ENVELOPE.match(line))


class DiffParser:
    """Reads from `lines[at]` on.

    `fenced` says that all the lines belong to the diff, so one without a mark is context.
    """

    def __init__(self, lines: list[str], at: int = 0, *, fenced: bool) -> None:
        self.lines, self.at, self.fenced = lines, at, fenced

    def files(self, path: str | None = None) -> list[FileDiff]:
        """The diffs up to the first line of other text. `path` is for hunks with no header."""
        found: list[FileDiff] = []
        while self.at < len(self.lines):
            line = self._line()
            if line.startswith("diff --git "):
                found.append(self._git_header())
            elif envelope := _ENVELOPE.match(line):
                self._envelope(envelope[1], envelope[2].strip(), found)
            elif line.startswith("--- ") and starts_file(self.lines, self.at):
                found.append(FileDiff(*self._names()))
            elif line.startswith("@@") or (
                self.fenced and not found and line[:1] in ("+", "-", " ")
            ):
                if not found:
                    if path is None:
                        raise BadEdit("A diff does not say which file it changes.")
                    found.append(FileDiff(path, path))
                found[-1].hunks.append(self._hunk())
            elif self.fenced and line.startswith(("+", "-")) and found:
                found[-1].hunks.append(self._hunk())
            elif line.startswith("*** End Patch") and not self.fenced:
                self.at += 1
                break
            elif self.fenced or not line.strip() or line.startswith("*** "):
                self.at += 1
            else:
                break
        return found

    def _line(self) -> str:
        return self.lines[self.at] if self.at < len(self.lines) else ""

    def _names(self) -> tuple[str | None, str | None]:
        old, new = (_name(line[4:]) for line in self.lines[self.at : self.at + 2])
        self.at += 2
        if old is None and new is None:
            raise BadEdit("A diff goes from /dev/null to /dev/null.")
        if (old or "a/").startswith("a/") and (new or "b/").startswith("b/"):
            return old and old[2:], new and new[2:]
        return (new, new) if old and new else (old, new)  # `diff -u x.orig x` renames nothing

    def _git_header(self) -> FileDiff:
        names = self._line().removeprefix("diff --git ")
        path = (_name(names[len(names) // 2 + 1 :]) or "").removeprefix("b/")
        diff, moved = FileDiff(path, path), False
        self.at += 1
        while (move := _MOVE.match(line := self._line())) or _GIT_NOTE.match(line):
            if line.endswith((" 120000", " 160000")):
                raise BadEdit(f"{path}: a diff can't change a symlink or a submodule.")
            if move:
                moved, diff.copy = True, move[1] == "copy"
                setattr(diff, "old" if move[2] == "from" else "new", _name(move[3]))
            elif line.startswith("new file"):
                diff.old = None
            elif line.startswith("deleted file"):
                diff.new = None
            self.at += 1
        if line.startswith("--- ") and starts_file(self.lines, self.at):
            old, new = self._names()
            if not moved:
                diff.old, diff.new = diff.old and old, diff.new and new
        elif line.startswith(("Binary files ", "GIT binary patch")) and diff.new is not None:
            raise BadEdit(f"{path}: an answer can't change a binary file.")
        return diff

    def _envelope(self, verb: str, path: str, found: list[FileDiff]) -> None:
        """The `*** Update File:` headers that OpenAI's models are trained to write."""
        self.at += 1
        if verb == "Move to" and found:
            found[-1].new = path
        else:
            found.append(
                FileDiff(
                    None if verb == "Add File" else path, None if verb == "Delete File" else path
                )
            )
        if self._line().startswith(("+", "-", " ")):
            found[-1].hunks.append(self._hunk())

    def _hunk(self) -> Hunk:
        header = _HUNK.match(self._line())
        hunk, end = Hunk(None), None
        while (line := self._line()).startswith("@@"):  # an envelope may stack them
            anchor = re.sub(r"^@@+([-+\d,. ]*@@+)?|@@\s*$", "", line).strip()
            hunk.anchors += (anchor,) if anchor.strip(".") else ()
            self.at += 1
            if header:
                break
        if header:
            old, new = int(header[2] or 1), int(header[3] or 1)
            hunk.start = max(0, int(header[1]) - (old > 0))
            end = self._counted_end(old, new)
        if end is None:
            end = self._natural_end()
        for line in self.lines[self.at : end]:
            if line.startswith("\\ "):
                continue
            mark = line[:1]
            text = line[1:] if mark in ("+", "-", " ") else line
            if mark != "+":
                hunk.old.append(text)
            if mark != "-":
                hunk.new.append(text)
        self.at = end
        hunk.at_end = self._line().startswith("*** End of File")
        return hunk

    def _counted_end(self, old: int, new: int) -> int | None:
        """Where the hunk ends, if its header counts right."""
        lines, at = self.lines, self.at
        while at < len(lines) and (old > 0 or new > 0 or lines[at].startswith("\\ ")):
            mark = lines[at][:1]
            if mark not in ("+", "-", " ", "", "\\"):
                return None
            old -= mark not in ("+", "\\")
            new -= mark not in ("-", "\\")
            at += 1
        if at == len(lines) and min(old, new) >= 0 and old != new and not self.fenced:
            raise Unclosed("a hunk")
        if old or new:
            return None
        following = at
        while self.fenced and following < len(lines) and not lines[following].strip():
            following += 1
        if following == len(lines) or self._is_boundary(following):
            return at
        signature = lines[following] == "-- "  # of `git format-patch`
        goes_on = self.fenced or lines[following].startswith(("+", "-", " "))
        return None if goes_on and not signature else at

    def _natural_end(self) -> int:
        end = self.at
        for at in range(self.at, len(self.lines)):
            line = self.lines[at]
            marked = line.startswith(("+", "-", " ", "\\ "))
            if self._is_boundary(at):
                break
            if line.strip() and not (marked or self.fenced):
                self._check_prose(at)
                break
            if marked or line.strip():
                end = at + 1
        return end

    def _check_prose(self, start: int) -> None:
        """Unmarked text ends a hunk outside a fence, unless that would lose the hunk's rest."""
        for at in range(start, len(self.lines)):
            if not self.lines[at].strip() or self._is_boundary(at):
                return
            if re.match(r"\+|-(?! \S|--)", self.lines[at]):
                raise BadEdit(f"Line {start + 1}: a damaged hunk has a line without its mark.")

    def _is_boundary(self, at: int) -> bool:
        return self.lines[at].startswith(("@@", "*** End ", "diff -")) or starts_file(
            self.lines, at
        )


def _name(text: str) -> str | None:
    name = text.partition("\t")[0].strip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        try:
            escaped = encode(name[1:-1])
            if not re.fullmatch(rb'(?:[^\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*+', escaped):
                return name[1:-1]
            return codecs.decode(escaped, "unicode_escape").encode("latin-1").decode()
        except UnicodeError:
            raise BadEdit(f"{name[:80]}: the path is not UTF-8.") from None
    return None if name in ("/dev/null", "a/dev/null", "b/dev/null") else name
