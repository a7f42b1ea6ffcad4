"""Runs older tests as they were, where an answer fails their hidden versions or can't load them."""

from collections.abc import Sequence
from dataclasses import replace

from aspect_ci.records.suite import Files
from aspect_ci.testing.confirm import Effect, effect_of
from aspect_ci.testing.scoring import PreparedTask, Trial, demands


def _in_doubt(prepared: PreparedTask, effects: Sequence[Effect]) -> tuple[set[str], set[str]]:
    """Older tests that no group shows to pass, by their former ids; and those seen to fail."""
    assert prepared.older
    before = prepared.older.group.untouched
    gained = {test for effect in effects for test in effect.gained}
    failing = {test for effect in effects for test in effect.outcome.failing}
    if not prepared.reference:
        judged = gained.union(*(group.untouched.passing for group in prepared.groups))
        return before.passing - judged, set()
    doubtful, failed = set(), set()
    for asked in demands(prepared, [Trial(tuple(effects))]):
        doubtful |= {old for test, old in asked.kept.items() if test not in gained}
        doubtful |= (asked.targets & before.passing) - gained
        failed |= {old for test, old in asked.kept.items() if test in failing}
    return doubtful, failed


def _has_new_failure(prepared: PreparedTask, effects: Sequence[Effect]) -> bool:
    """In a file that did not load untouched, it may be a row that the answer added to a table."""
    reference = prepared.reference.effects if prepared.reference else ()
    known = {test for effect in reference for test in effect.outcome.tests}
    known.update(*(group.untouched.tests for group in prepared.groups))
    return any(effect.outcome.failing - known - effect.lost for effect in effects)


async def older_breaks(
    prepared: PreparedTask, files: Files, effects: Sequence[Effect]
) -> Effect | None:
    """A test is broken if it passes in neither version, unless the task does away with it."""
    if (older := prepared.older) is None:
        return None
    doubtful, failed = _in_doubt(prepared, effects)
    if not doubtful and not _has_new_failure(prepared, effects):
        return None
    effect = await effect_of(older.group, files, "all")
    lost = {t for t in effect.lost if t in doubtful or t not in older.group.untouched.tests}
    if lost and prepared.solution is not None:
        solved = await older.group.runner.run(replace(older.group.job, answer=prepared.solution))
        lost -= older.group.lost(solved) - failed
    elif lost:
        lost = {test for test in lost if not older.is_rewritten(test)}
    return replace(effect, lost=frozenset(lost))
