"""Decides how many answers each task gets, most useful first. It knows nothing of results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, zip_longest
from typing import NamedTuple

from aspect_ci.records.base import TaskKey
from aspect_ci.records.rules import Edit

RULE_TASKS = 16  # for each changed rule
GUARDS = 6  # tasks that the edit does not concern
FRESH_CHECKS = 6  # new answers of a pooled arm, to catch a change of model
LEAST_CONCERNED = 6  # fewer can't carry a verdict alone
_LEAST_TASKS = 16
_MOST_SAMPLES, _MOST_AIMED_SAMPLES = 3, 5
_BEFORE_GUARDS = 12  # tasks that a small budget buys first


@dataclass(frozen=True)
class Candidate:
    key: TaskKey
    probe: bool = False
    concerned: bool = False
    pooled: int = 0  # samples of the first arm from recent nights
    fresh_sample: int = 1  # a sample number that no night has stored an answer under


class Round(NamedTuple):
    """One answer in each arm, by sample number. A pooled first arm may need none."""

    key: TaskKey
    before: int | None
    after: int

    @property
    def answers(self) -> int:
        return 1 if self.before is None else 2


class Choice(NamedTuple):
    rounds: list[Round]
    guards: frozenset[TaskKey]  # whose scores are tested apart


def choose(
    candidates: Sequence[Candidate],
    rule_tasks: Sequence[Sequence[TaskKey]],
    edit: Edit,
    budget: int,
) -> Choice:
    """At most `budget` new answers. `rule_tasks` lists each changed rule's tasks, best first."""
    by_key = {candidate.key: candidate for candidate in candidates}
    only_rules = edit.kind == "rules"
    taking_turns = chain.from_iterable(zip_longest(*(keys[:RULE_TASKS] for keys in rule_tasks)))
    room = max(budget // 2 - GUARDS, RULE_TASKS) if only_rules else max(budget // 4, RULE_TASKS)
    for_rules = list(dict.fromkeys(filter(None, taking_turns)))[:room]

    ranked = sorted(candidates, key=lambda c: (not c.concerned, c.probe, -c.pooled))
    everywhere = edit.reach == "any"
    focus = [c for c in ranked if not only_rules and (c.concerned or (everywhere and not c.probe))]
    scored = [c for c in focus if not c.probe]
    aimed = not everywhere and len(scored) >= LEAST_CONCERNED
    taken = {*for_rules, *(c.key for c in focus)}
    others = [c.key for c in ranked if not c.probe and c.key not in taken]
    guards = others[: max(GUARDS, 0 if aimed else _LEAST_TASKS - len(taken))]
    keys = [c.key for c in focus]
    first = dict.fromkeys([*for_rules, *keys[:_BEFORE_GUARDS], *guards, *keys[_BEFORE_GUARDS:]])

    def rounds() -> Iterator[Round]:
        fresh = 0
        for candidate in map(by_key.__getitem__, first):
            before = 1 if candidate.key in for_rules or not candidate.pooled else None
            if candidate.pooled and fresh < FRESH_CHECKS:
                before, fresh = candidate.fresh_sample, fresh + 1
            yield Round(candidate.key, before, 1)
        for sample in range(2, (_MOST_AIMED_SAMPLES if aimed else _MOST_SAMPLES) + 1):
            for c in scored:
                needed = c.pooled < sample and sample != c.fresh_sample
                yield Round(c.key, sample if needed else None, sample)

    wanted = list(rounds())
    totals = accumulate(one.answers for one in wanted)
    kept = [one for one, total in zip(wanted, totals, strict=True) if total <= max(budget, 2)]
    unconcerned = (key for key in first if not by_key[key].concerned)
    return Choice(kept, frozenset(unconcerned if aimed else ()))


def every_sample(keys: Sequence[TaskKey], samples: int, task_by_task: bool) -> list[Round]:
    """A budget cuts from the end: whole tasks if `task_by_task`, and otherwise samples first."""
    rounds = [Round(key, sample, sample) for key in keys for sample in range(1, samples + 1)]
    return rounds if task_by_task else sorted(rounds, key=lambda one: one.after)


def rotation(keys: Sequence[TaskKey], night: int, budget: int) -> list[Round]:
    """A night's share of the pool, with at most `budget` answers in each arm."""
    count = min(len(keys), budget)
    start = night * count % len(keys)
    tonight = [*keys[start:], *keys[:start]][:count]
    return every_sample(tonight, min(_MOST_SAMPLES, budget // count), task_by_task=False)
