"""Answers from files, for `--answers`."""

from pathlib import Path

from aspect_ci.answers.reply import TOO_LARGE
from aspect_ci.answers.session import missing
from aspect_ci.common.errors import InputError
from aspect_ci.records.answer import MAX_ANSWER, Answer
from aspect_ci.records.base import CellId


def recorded_answer(folder: Path, cell: CellId) -> Answer:
    """`<repo>/<task>/<arm>.<sample>.md`, or else `<arm>.md`, which then serves every sample."""
    if not folder.is_dir():
        raise InputError(f"--answers: {folder} is not a folder.")
    task = folder / cell.repo / cell.task
    for path in (task / f"{cell.arm}.{cell.sample}.md", task / f"{cell.arm}.md"):
        if path.is_file():
            text = _read(path)
            if len(text) > MAX_ANSWER:
                return Answer(text=text[:MAX_ANSWER], ending="truncated", reason=TOO_LARGE)
            return Answer(text=text)
    return missing(f"there is no recorded answer {cell.repo}/{cell.task}/{cell.arm}.md")


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_ANSWER + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
