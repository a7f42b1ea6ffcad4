"""Decides whether a run passes."""

from aspect_ci.common.errors import CheckFailed, Unavailable
from aspect_ci.compare.headline import headline
from aspect_ci.records.run import Run
from aspect_ci.records.suite import Gates


def enforce(run: Run, gates: Gates, fail_on_worse: bool) -> None:
    """Raises the error whose exit code the run deserves."""
    figures = headline(run)
    failed = ["the verdict is worse"] if fail_on_worse and figures.verdict == "worse" else []
    for name in Gates.model_fields:
        limit, value = getattr(gates, name), getattr(figures, name)
        if limit is not None and value is not None and value > limit:
            failed.append(f"{name} is {value:g}, above the {limit:g} of fail_above.{name}")
    if failed:
        raise CheckFailed(f"The check fails: {'; '.join(failed)}.")
    missing = [cell for cell in run.cells if cell.status == "missing"]
    if missing and (
        len(missing) == len(run.cells) or any(c.withheld == "missing" for c in run.comparisons)
    ):
        raise Unavailable(
            f"{len(missing)} of {len(run.cells)} cells are missing, too many to judge. The first: "
            f"{missing[0].reason.rstrip('.')}. Stored answers are not paid for again."
        )
