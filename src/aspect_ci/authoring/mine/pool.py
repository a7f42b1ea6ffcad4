"""A repo's tasks from history, and which candidate should join them next."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aspect_ci.authoring.mine.candidates import Candidate
from aspect_ci.common.file_roles import is_code
from aspect_ci.suite import Project, read_task
from aspect_ci.suite.tasks import task_files

_LOOKAHEAD = 20  # candidates; further back, the code and its dependencies are less like today's


@dataclass(frozen=True)
class Member:
    file: Path  # its task.yaml
    commit: str
    age: int  # how many commits are newer
    folders: frozenset[str]
    mined: bool


def folders_of(paths: Iterable[str]) -> frozenset[str]:
    return frozenset(posixpath.dirname(path) for path in paths if is_code(path))


class Pool:
    """`ages` has each commit of the history. One that is not in it counts as the oldest."""

    def __init__(self, project: Project, repo: str, ages: Mapping[str, int]) -> None:
        self._ages = ages
        self.members: list[Member] = []
        for file in task_files(project, repo).values():
            task = read_task(project, file)
            if task.commit:
                paths = task.touches.paths if task.touches else task.files
                self.add(file, task.commit.lower(), paths, "mined" in task.tags)

    def add(self, file: Path, commit: str, paths: Iterable[str], mined: bool = True) -> None:
        age = self._ages.get(commit)
        if age is None:
            ages = (age for whole, age in self._ages.items() if whole.startswith(commit))
            age = next(ages, len(self._ages))
        self.members.append(Member(file, commit, age, folders_of(paths), mined))

    def remove_oldest(self) -> str:
        """Of those that `mine` wrote. Returns its id."""
        oldest = max((one for one in self.members if one.mined), key=lambda one: one.age)
        self.members.remove(oldest)
        oldest.file.unlink()
        with suppress(OSError):  # the user has put something else there
            oldest.file.parent.rmdir()
        return oldest.file.parent.name

    def newer(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """Those newer than every mined task, oldest first, so that a stopped refresh can go on."""
        mined = [one.age for one in self.members if one.mined]
        found: list[Candidate] = []
        for candidate in candidates:
            if len(found) >= len(mined) or self._ages[candidate.commit.id] > min(mined):
                break
            found.append(candidate)
        return found[::-1]

    def spread(
        self, candidates: Iterator[Candidate], running: Mapping[str, Candidate]
    ) -> Iterator[Candidate]:
        """Of the next few, always the newest in a folder that has the fewest tasks."""
        waiting: list[Candidate] = []
        while True:
            while len(waiting) < _LOOKAHEAD and (candidate := next(candidates, None)):
                waiting.append(candidate)
            if not waiting:
                return
            taken = [one.folders for one in self.members]
            taken += [folders_of(one.source) for one in running.values()]
            counts = Counter(folder for folders in taken for folder in folders)
            loads = [
                min((counts[f] for f in folders_of(c.source)), default=len(taken)) for c in waiting
            ]
            yield waiting.pop(loads.index(min(loads)))
