"""Finds the KBs, and the modes that become arms."""

import re
from collections.abc import Mapping

from aspect_ci.authoring.importer.checkout import Checkout
from aspect_ci.suite.schema import BUILT_IN_ARMS

Kb = dict[str, str]  # text by path in the new suite, in prompt order
USUAL_MODE = "aspect"
_INSTRUCTIONS = re.compile(r"<!-- ASPECT_CODE_START -->(.*?)<!-- ASPECT_CODE_END -->", re.S)
_CONTROLS = "src/scripts/generate_experimental_prompts.py"


def _written_kb(checkout: Checkout, repo: str) -> Kb:
    """The instructions, and kb_<repo>.txt, whose name may stop at a hyphen in the repo's."""
    words = repo.split("-")
    names = (f"example_kb/kb_{'-'.join(words[:end])}.txt" for end in range(len(words), 0, -1))
    name = next(filter(checkout.has, names), None)
    if name is None:
        return {}
    kb = {}
    if checkout.has("example_kb/AGENTS.md"):
        text = checkout.text("example_kb/AGENTS.md")
        marked = _INSTRUCTIONS.search(text)
        kb["kb/instructions.md"] = (marked[1] if marked else text).strip() + "\n"
    return kb | {f"kb/{repo}/kb.md": checkout.text(name)}


def _prompt_kbs(checkout: Checkout, repo: str, tasks: list[str]) -> dict[str, Kb]:
    """A generated prompt is the mode's KB followed by the baseline prompt."""
    folder = f"src/repos/{repo}/prompts"
    headers: dict[str, set[str]] = {}
    for file in checkout.files(folder):
        task, mode = task_and_rest(file.removesuffix(".txt"), tasks)
        baseline = f"{folder}/{task}_baseline.txt"
        if (
            re.fullmatch(r"[\w-][\w.-]*", mode)
            and mode not in BUILT_IN_ARMS
            and checkout.has(baseline)
        ):
            text, tail = checkout.text(f"{folder}/{file}"), checkout.text(baseline)
            header = text.removesuffix(tail).strip() if text.endswith(tail) else ""
            headers.setdefault(mode, set()).add(header)
    return {
        mode: {f"kb/{repo}/{mode}.md": f"{min(found)}\n"} if len(found) == 1 and all(found) else {}
        for mode, found in headers.items()
    }


def task_and_rest(stem: str, tasks: list[str]) -> tuple[str, str]:
    """Splits `<task>_<rest>`, in which both may hold underscores. Empty if no task fits."""
    task = max((task for task in tasks if stem.startswith(f"{task}_")), key=len, default="")
    return task, stem[len(task) + 1 :] if task else ""


def modes_of(checkout: Checkout, tasks: Mapping[str, list[str]]) -> dict[str, dict[str, Kb]]:
    """Each mode's KB for each repo; empty where the checkout holds none."""
    stored = {repo: _prompt_kbs(checkout, repo, ids) for repo, ids in tasks.items()}
    usual = {r: _written_kb(checkout, r) or stored[r].get(USUAL_MODE, {}) for r in tasks}
    modes = {USUAL_MODE: usual}
    if instructions := checkout.literal(_CONTROLS, "NO_KB_INSTRUCTIONS"):
        modes["no_kb"] = {repo: {"kb/no_kb.md": str(instructions)} for repo in tasks}
    kbs = list(usual.values())
    if len(kbs) > 1 and all(kbs):
        modes["swapped"] = dict(zip(tasks, [*kbs[1:], kbs[0]], strict=True))
    for mode in sorted({mode for found in stored.values() for mode in found} - {USUAL_MODE}):
        usual_way = modes.get(mode, {})
        modes[mode] = {repo: stored[repo].get(mode) or usual_way.get(repo, {}) for repo in tasks}
    return modes
