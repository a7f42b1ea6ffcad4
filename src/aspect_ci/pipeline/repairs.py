"""Repair turns: what a model is told after a try, which never comes from a hidden test."""

from aspect_ci.records.answer import Answer, Change, Unusable, total_cost, total_usage
from aspect_ci.records.run import Cell, FirstTry
from aspect_ci.testing import PreparedTask, Tester
from aspect_ci.testing.feedback import visible_breaks

_MOST_TESTS = 10
_AGAIN = (
    "None of your answer was kept: the files are as you first saw them. Give the whole change "
    "again, in the same format."
)


async def feedback_on(
    tester: Tester, prepared: PreparedTask, answer: Answer, edit: Change | Unusable
) -> str:
    """Empty if there is nothing to repair. Raises WorkerFailed."""
    if answer.ending in ("missing", "refused"):
        return ""
    if isinstance(edit, Unusable):
        return f"Your answer could not be applied. {edit.reason}\n\n{_AGAIN}"
    breaks = await visible_breaks(tester, prepared, edit.files)
    if not breaks:
        return ""
    lines = [f"- {test}: {message}" for test, message in list(breaks.items())[:_MOST_TESTS]]
    if len(breaks) > _MOST_TESTS:
        lines.append(f"- and {len(breaks) - _MOST_TESTS} more")
    failing = "\n".join(lines)
    return (
        f"Your change breaks tests of the repository that passed before:\n\n{failing}\n\n{_AGAIN}"
    )


def merge_tries(tries: list[Cell]) -> Cell:
    """The last try counts, at the cost of them all."""
    first, last = tries[0], tries[-1]
    if last.status == "missing":
        return last
    before = FirstTry(status=first.status, fixed=len(first.fixed), broken=len(first.broken))
    return last.model_copy(
        update={
            "tokens": total_usage([cell.tokens for cell in tries]),
            "cost": total_cost([cell.cost for cell in tries]),
            "uncached_cost": total_cost([cell.uncached_cost for cell in tries]),
            "reused": all(cell.reused for cell in tries),
            "turns": len(tries),
            "first_try": before,
        }
    )
