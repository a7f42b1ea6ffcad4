"""Made-up history entries. No model or test was run for them."""

from datetime import UTC, datetime, timedelta

from aspect_ci.history.entry import Entry, ModelState, TaskState

MODEL = "anthropic:claude-sonnet-5-6"


def night(day, scores, *, baseline=0.0, model=MODEL, state=(), **fields):
    """`scores` are the tasks' scores with the KB."""
    names = [f"shop/t{n}" for n in range(len(scores))]
    defaults = {
        "version": "0.1.0",
        "created": datetime(2027, 1, 1, 3, tzinfo=UTC) + timedelta(days=day),
        "workflow": str(day),
        "commit": "4f2a9c1" * 5,
        "fresh": True,
        "kb": "kb",
        "code": "code",
        "tasks": dict.fromkeys(names, TaskState(digest="task")),
    }
    pairs = {name: (baseline, score) for name, score in zip(names, scores, strict=True)}
    usual = {"digest": "model", "complete": True, "verdict": "inconclusive", "scores": pairs}
    return Entry(models={model: ModelState(**usual | dict(state))}, **defaults | fields)


def sampled(rng, chances, samples=3):
    """A night's scores, for tasks that are each solved with their own chance."""
    return [sum(rng.random() < chance for _ in range(samples)) / samples for chance in chances]
