"""Asks a model whether one answer follows one rule. It never sees the arm, its KB or its prose."""

from aspect_ci.common.text import code_block
from aspect_ci.records.answer import Prompt
from aspect_ci.records.rules import Rule
from aspect_ci.rules.checks import FOLLOWED, NOT_EXERCISED, Checked
from aspect_ci.rules.evidence import Evidence
from aspect_ci.rules.replies import json_in, prompt_from

MAX_DIFF = 100_000  # characters; a larger answer is not judged
_MOST_COMMANDS = 20_000  # characters


def _commands(evidence: Evidence) -> str:
    return "\n".join(evidence.commands or ())[-_MOST_COMMANDS:]


def judge_prompt(rule: Rule, request: str, diff: str, evidence: Evidence) -> Prompt:
    commands = "The author could not run commands, so a rule about running them is not exercised."
    if evidence.commands is not None:
        commands = code_block(_commands(evidence))
    return prompt_from(
        "judge",
        rule=code_block("\n\n".join(filter(None, (rule.says, rule.means)))),
        request=code_block(request.strip()),
        diff=code_block(diff, "diff"),
        commands=commands,
    )


def judgement(reply: str, diff: str, evidence: Evidence) -> Checked | None:
    """None if the reply gives no verdict, or a violation without a line that is really there."""
    found = json_in(reply, "verdict") or {}
    verdict = str(found.get("verdict")).strip().lower().replace(" ", "_")
    if verdict != "violated":
        return {"followed": FOLLOWED, "not_exercised": NOT_EXERCISED}.get(verdict)
    quote = " ".join(str(found.get("line") or "").strip().partition("\n")[0].split())
    quotes = {quote, quote.lstrip("+- ")}
    for place, line in _lines(diff, evidence):
        flat = " ".join(line.split())
        if any(q and (q == flat or (len(q) >= 8 and q in flat)) for q in quotes):
            return Checked("violated", f"{place}: {flat}" if place else flat)
    return None


def _lines(diff: str, evidence: Evidence) -> list[tuple[str, str]]:
    """The lines that the answer added, removed or ran, each with its file."""
    found, path, in_hunk = [], "", False
    for line in diff.split("\n"):
        if line.startswith("diff --git "):
            path, in_hunk = line.rpartition(" b/")[2], False
        elif line.startswith("@@"):
            in_hunk = True
        elif in_hunk and line.startswith(("+", "-")):
            found.append((path, line[1:]))
    return found + [("", line) for line in _commands(evidence).split("\n")]
