"""What `mine` prints about a repo."""

import re
from collections import Counter

from aspect_ci.authoring.mine.candidates import Dropped
from aspect_ci.authoring.mine.miner import Mined
from aspect_ci.common.log_text import log_text
from aspect_ci.report.tables import plain_table

_LONGEST_REASON = 300
_VARYING = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{7,}\b|\d+(\.\d+)?m?s\b|\S*/(tmp|scratch)\S*")
_ENDINGS = {
    "exhausted": "History holds no more.",
    "paused": "Paused, with enough tasks to use. Run `aspect-ci mine` again to go on.",
    "tries": "Stopped short: see --tries.",
}
_ADVICE = {
    "terse": "Tasks tagged `terse` may say too little to be done. Edit their descriptions.",
    "in-kb": "The KB may describe the solutions of tasks tagged `in-kb`. Check, or drop them.",
}


def _why(dropped: Dropped) -> str:
    detail = dropped.detail
    if len(detail) > _LONGEST_REASON:
        detail = f"{detail[:_LONGEST_REASON]} …"
    return f"{dropped.kind}: {detail}" if detail else dropped.kind


def _install_faults(dropped: list[Dropped]) -> list[str]:
    """Each once and whole, with the commits that it stopped."""
    faults: dict[str, list[Dropped]] = {}
    for one in dropped:
        faults.setdefault(_VARYING.sub("", one.detail), []).append(one)
    return [
        log_text(
            f"Not installed, at {', '.join(one.commit.id[:8] for one in same)}:\n{same[0].detail}"
        )
        for same in faults.values()
    ]


def summary(result: Mined, folder: str) -> str:
    parts = []
    listed = [one for one in result.dropped if one.kind != "not installed"]
    if listed:
        rows = [
            [one.commit.id[:8], one.commit.subject[:36], _why(one)]
            for one in sorted(listed, key=lambda one: one.kind)
        ]
        parts.append(plain_table(("Dropped", "Subject", "Why"), rows, wrap_last=70))
    parts += _install_faults([one for one in result.dropped if one.kind == "not installed"])
    if result.kept:
        kept = [[one.id, str(one.targets), " ".join(one.flags.values())] for one in result.kept]
        parts.append(plain_table(("New task", "Targets", "Flags"), kept, wrap_last=50))
    kinds = Counter(one.kind for one in result.dropped).most_common()
    dropped = ", ".join(f"{number} {kind}" for kind, number in kinds) or "none"
    lines = [
        f"{folder} has {result.total} tasks from history, {len(result.kept)} of them new. "
        f"Read {result.read} commits and tested {result.tried}; dropped {dropped}.",
        f"Removed the oldest: {', '.join(result.removed)}." if result.removed else "",
        _ENDINGS.get(result.ending, ""),
        *(text for tag, text in _ADVICE.items() if any(tag in one.flags for one in result.kept)),
    ]
    return "\n\n".join([*parts, log_text("\n".join(filter(None, lines)))])
