"""The folder that a job's steps share, and the records in it."""

import base64
import hashlib
import os
import secrets
import shutil
import tarfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import NonNegativeFloat, NonNegativeInt

from aspect_ci.ci.actions import set_outputs
from aspect_ci.ci.inputs import Inputs
from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.json_files import load, save
from aspect_ci.common.store import digest, write_atomically
from aspect_ci.pipeline.record import Bill, TaskResult
from aspect_ci.records.answer import Answer
from aspect_ci.records.base import CellId, Record, TaskKey
from aspect_ci.records.run import Run
from aspect_ci.records.suite import Gates

_INLINE = "inline:"


class Shard(Record):
    tasks: tuple[TaskKey, ...]
    # Its part of the run's caps, if it asks for its own answers.
    max_cost: NonNegativeFloat = 0
    max_tokens: NonNegativeInt = 0


class Manifest(Record):
    """What the workflow was started for, and how its work is divided."""

    run: Run  # without cells. Unless its outcome is "ran", it is the result.
    inputs: Inputs
    gates: Gates
    pr: int | None = None
    recorded: bool = False
    without_key: str = ""
    live: bool = False  # has agents or repair turns, so each shard asks for its own answers
    branch: str  # the pull request or the ref, which has its own stored answers
    pool: str = ""  # digests for history, taken before tonight's tasks were chosen
    setup: str = ""
    shards: tuple[Shard, ...] = ()  # from here on, set by `ask`
    bills: tuple[Bill, ...] = ()
    trying: bool = False  # the shards are of tasks to try, and no answer has been asked for yet
    unscored: tuple[TaskResult, ...] = ()  # what trying them showed to be unusable

    @property
    def id(self) -> str:
        return digest(self.run.suite, self.run.created.isoformat())[:16]

    @property
    def suite_key(self) -> str:
        return f"aspect-ci-{digest(self.run.suite)[:8]}"

    def answers_entry(self) -> dict[str, str]:
        """Where the Actions cache keeps answers.

        An entry can't be changed, so each save has a new key, and a restore takes the newest.
        """
        nightly = self.inputs.nightly
        prefix = f"{self.suite_key}-{'nightly' if nightly else digest(self.branch)[:8]}-"
        path = "nightly" if nightly else "cache/answers"
        key = prefix + secrets.token_hex(8)
        return {"answers_path": path, "answers_prefix": prefix, "answers_key": key}


class _Answers(Record):
    answers: list[tuple[CellId, Answer]]


@dataclass(frozen=True)
class JobFolder:
    """action.yml and service.yml name some of these paths too."""

    root: Path

    @classmethod
    def of_job(cls) -> "JobFolder":
        if not (temporary := os.environ.get("RUNNER_TEMP")):
            raise InputError(
                "`aspect-ci ci` is a step of the GitHub Action. Elsewhere, use `aspect-ci run`."
            )
        return cls(Path(temporary, "aspect-ci").resolve())

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def answer_store(self) -> Path:
        return self.cache / "answers"

    @property
    def outcome_store(self) -> Path:
        return self.cache / "outcomes"

    @property
    def nightly_answers(self) -> Path:
        return self.root / "nightly"

    @property
    def job(self) -> Path:
        """The plan, the work, its trees and its answers."""
        return self.root / "job"

    @property
    def archive(self) -> Path:
        return self.root / "plan" / "plan.tar.gz"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def out(self) -> Path:
        return self.root / "run"

    def reset(self) -> None:
        """A job may run several suites in turn."""
        shutil.rmtree(self.root, ignore_errors=True)
        self.job.mkdir(parents=True)

    def save_manifest(self, manifest: Manifest) -> None:
        save(self.job / "manifest.json", manifest)

    def save_answers(self, shard: int, answers: Mapping[CellId, Answer]) -> None:
        save(self.job / f"answers-{shard}.json", _Answers(answers=list(answers.items())))

    def answers(self, shard: int) -> dict[CellId, Answer]:
        return dict(load(self.job / f"answers-{shard}.json", _Answers).answers)

    def hand_on(self, manifest: Manifest) -> None:
        """Tells the workflow what comes next. A run that is already over needs no artifact."""
        self.save_manifest(manifest)
        work = "try" if manifest.trying else "agents" if manifest.live else "test"
        set_outputs(
            id=manifest.id,
            next=work if manifest.shards else "report",
            shards=list(range(1, len(manifest.shards) + 1)),
        )
        if manifest.inputs.service and manifest.run.outcome == "ran":
            stage = "answered" if len(manifest.bills) > 1 else "plan"
            set_outputs(plan=self._pack(manifest), artifact=f"aspect-ci-{manifest.id}-{stage}")
        elif manifest.inputs.service:
            packed = zlib.compress((self.job / "manifest.json").read_bytes())
            set_outputs(plan=_INLINE + base64.b64encode(packed).decode())

    def _pack(self, manifest: Manifest) -> str:
        """Returns the archive's hash. A tar keeps the modes, links and dotfiles of the trees."""
        folders = [self.job, self.outcome_store]
        if manifest.live or manifest.trying:
            folders += dict.fromkeys([self.answer_store.resolve(), self.answer_store])
        self.archive.parent.mkdir(exist_ok=True)
        with tarfile.open(self.archive, "w:gz", compresslevel=1) as archive:
            for folder in filter(Path.exists, folders):
                archive.add(folder, str(folder.relative_to(self.root)))
        return self._checksum()

    def _checksum(self) -> str:
        with self.archive.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def manifest(self, *, trees: bool = True) -> Manifest:
        """In a later job, first unpacks it.

        Any job can replace an artifact, but none can change the hash in the first job's outputs.
        """
        file = self.job / "manifest.json"
        if not file.exists():
            expected = os.environ.get("ASPECT_CI_PLAN")
            if not expected:
                raise Unavailable("The job `ask` failed or was cancelled. Its log says why.")
            if expected.startswith(_INLINE):
                packed = base64.b64decode(expected.removeprefix(_INLINE))
                write_atomically(file, zlib.decompress(packed))
                return load(file, Manifest)
            if not self.archive.is_file() or self._checksum() != expected:
                raise Unavailable("The plan's artifact is gone or has changed. Re-run all jobs.")
            with tarfile.open(self.archive) as archive:
                wanted = (
                    item for item in archive if trees or not item.name.startswith("job/trees")
                )
                # Debian 12's Python has no filters; the checksum is what vouches for the archive.
                archive.extraction_filter = getattr(tarfile, "tar_filter", None)
                archive.extractall(self.root, wanted)
        return load(file, Manifest)
