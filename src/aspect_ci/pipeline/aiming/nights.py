"""What recent nights have already measured of a plan's prompts."""

from collections.abc import Sequence
from datetime import timedelta

from aspect_ci.answers import Request
from aspect_ci.common.store import digest
from aspect_ci.history.entry import Entry, History
from aspect_ci.history.trend import LEVEL, steady_nights
from aspect_ci.pipeline.plan import Plan
from aspect_ci.records.base import TaskKey
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.run import Observation, Pooled
from aspect_ci.records.suite import Repo, Tree
from aspect_ci.testing import task_digest

MOST_SAMPLES = 12
_RECENT = timedelta(days=28)
_IDLE_FOR = timedelta(days=6, hours=12)  # an idle suite still runs once a week
_NO_EFFECT_ON_ANSWERS = {"price", "concurrency", "api_key_env"}


def model_digest(model: ModelSpec) -> str:
    """Without defaults, so that a release that adds a setting does not look like a change."""
    return digest(model.model_dump(exclude=_NO_EFFECT_ON_ANSWERS, exclude_defaults=True))


def _code_digest(repo: Repo, tree: Tree) -> str:
    return digest({p: blob for p, blob in tree.blobs.items() if p not in repo.hidden_from_layout})


def input_digests(plan: Plan, arm: str) -> dict[tuple[TaskKey, str], str]:
    """All that decides an arm's score, by task and model."""
    repos = {repo.name: repo for repo in plan.suite.repos}
    codes: dict[str, str] = {}

    def of(request: Request) -> str:
        task = plan.tasks[request.cell.task_key]
        if task.tree.digest not in codes:
            codes[task.tree.digest] = _code_digest(repos[task.repo], task.tree)
        tests = task_digest(task), task.runner.model_dump(exclude_defaults=True)
        sent = request.prompt.text, request.brief, model_digest(request.model)
        return digest(sent, tests, codes[task.tree.digest])[:16]

    firsts = {(r.cell.task_key, r.cell.model): r for r in plan.requests if r.cell.arm == arm}
    return {key: of(request) for key, request in firsts.items()}


def setup_digest(plan: Plan) -> str:
    """Of a plan with every cell: the same only if no KB, task, model or code has changed."""
    arms = [sorted(input_digests(plan, arm.name).values()) for arm in plan.suite.repos[0].arms]
    rules = [[rule.model_dump() for rule in repo.rules] for repo in plan.suite.repos]
    return digest(arms, rules, [_code_digest(repo, repo.tree) for repo in plan.suite.repos])


def pool_digest(plan: Plan) -> str:
    return digest(sorted((task.label, task_digest(task)) for task in plan.tasks.values()))


def is_idle(plan: Plan, entries: Sequence[Entry]) -> bool:
    """Whether a week of nights has measured just this, the last of them this week."""
    week, setup = entries[-LEVEL:], setup_digest(plan)
    return (
        len(week) == LEVEL
        and all(e.setup == setup and all(s.complete for s in e.models.values()) for e in week)
        and plan.suite.loaded - week[-1].created < _IDLE_FOR
    )


class Nights:
    """The samples that can stand for an arm: of identical inputs, since the last real move."""

    def __init__(self, plan: Plan, arm: str, history: History) -> None:
        self._arm = arm
        self._found: dict[tuple[TaskKey, str], list[tuple[Observation, ...]]] = {}
        self._served_by: dict[str, tuple[str, ...]] = {}
        inputs = input_digests(plan, arm) if history.entries else {}
        checks = {repo.name: {r.id: r.digest for r in repo.rules} for repo in plan.suite.repos}
        for model in dict.fromkeys(model for _, model in inputs):
            steady = steady_nights(history, model)
            entries = [e for e in steady if plan.suite.loaded - e.created < _RECENT]
            for entry in reversed(entries):
                state = entry.models[model]
                if self._served_by.setdefault(model, state.served_by) != state.served_by:
                    break
                for key, task in plan.tasks.items():
                    stored = state.samples.get(task.label)
                    # Without a solution, a task's targets depend on the answers of its own run.
                    proven = task.is_probe or task.patch is not None or task.solution is not None
                    if proven and stored and stored.inputs == inputs[key, model]:
                        same = {
                            name
                            for name, check in checks[task.repo].items()
                            if (rule := state.rules.get(f"{task.repo}/{name}"))
                            and rule.digest == check
                        }
                        night = tuple(_with_rules(seen, same) for seen in stored.observations)
                        self._found.setdefault((key, model), []).append(night)

    def count(self, key: TaskKey, model: str) -> int:
        return min(MOST_SAMPLES, sum(map(len, self._found.get((key, model), ()))))

    def pooled(self, key: TaskKey, model: str, without_latest: bool) -> Pooled | None:
        """The latest night's answers are also stored, and must not count again as a cell's."""
        nights = self._found.get((key, model), [])[1 if without_latest else 0 :]
        observations = tuple(seen for night in nights for seen in night)[:MOST_SAMPLES]
        if not observations:
            return None
        return Pooled(
            repo=key[0],
            task=key[1],
            model=model,
            arm=self._arm,
            served_by=self._served_by[model],
            observations=observations,
        )


def _with_rules(seen: Observation, names: set[str]) -> Observation:
    return seen.model_copy(update={"rules": {n: v for n, v in seen.rules.items() if n in names}})
