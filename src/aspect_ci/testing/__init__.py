"""Runs a repo's tests on answers, through nox and bubblewrap, and scores them by test id."""

from aspect_ci.sandbox.bubblewrap import Isolation, probe
from aspect_ci.sandbox.workers import WorkerFailed
from aspect_ci.testing.scoring import PreparedTask, Score, Trial, score, targets, task_digest
from aspect_ci.testing.tester import Tester

__all__ = [
    "Isolation",
    "PreparedTask",
    "Score",
    "Tester",
    "Trial",
    "WorkerFailed",
    "probe",
    "score",
    "targets",
    "task_digest",
]
