"""Brings stored runs of earlier formats up to date, with their figures unchanged."""

from typing import Any

Json = dict[str, Any]
_PRECEDENCE = {"worse": 0, "better": 1, "inconclusive": 2, "equivalent": 3}


def run_from_format_1(run: Json) -> Json:
    """Format 1 compared each arm with the first. The second gated, and so did any that lost."""
    names = [arm["name"] for arm in run.get("arms", ())] + [c["arm"] for c in run.get("cells", ())]
    arms = list(dict.fromkeys(names))
    verdicts = [
        (found["b"], "inconclusive" if found.get("withheld") else found["verdict"])
        for found in run.get("comparisons", ())
    ]
    gating = {*arms[1:2], *(arm for arm, verdict in verdicts if verdict == "worse")}
    counted = [verdict for arm, verdict in verdicts if arm in gating]
    return run | {
        "format": 2,
        "scale": 1,
        "contrasts": [{"a": arms[0], "b": arm, "gates": arm in gating} for arm in arms[1:]],
        "verdict": min(counted, key=_PRECEDENCE.__getitem__, default="inconclusive"),
    }
