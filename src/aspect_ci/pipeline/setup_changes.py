"""Changes to an agent's set-up that a model is not given, and so can't measure."""

from dataclasses import replace

from aspect_ci.agents.placement import reads
from aspect_ci.common.agent_setup import is_setup
from aspect_ci.common.file_roles import agent_file
from aspect_ci.records.suite import Arm, Suite

_MOST_NAMES = 3


def _changed(a: Arm, b: Arm) -> list[str]:
    old, new = (
        {p: t for p, t in arm.kb.items() if is_setup(p)} | {**arm.scripts} for arm in (a, b)
    )
    return sorted(path for path in old | new if old.get(path) != new.get(path))


def _rest(arm: Arm) -> object:
    kb = [(path, text) for path, text in arm.kb.items() if not is_setup(path)]
    return kb, arm.imported, arm.template, arm.generated, arm.model


def _is_given(agent: str | None, path: str, a: Arm, b: Arm) -> bool:
    if not agent:
        return False
    return not is_setup(path) or reads(agent, path, a) or reads(agent, path, b)


def _note(label: str, agent: str | None, paths: list[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMES} more" if len(paths) > _MOST_NAMES else ""
    why = "which it does not read" if agent else "which only an agent loads"
    readers = [name for path in paths if (entry := agent_file(path)) for name in entry.presets]
    remedy = f" Add `agent: {readers[0]}` to an entry of `models`." if readers else ""
    return f"{label} can't measure {', '.join(paths[:_MOST_NAMES])}{more}, {why}.{remedy}"


def with_models_that_can_measure(suite: Suite) -> Suite:
    """Notes what each model is not given. On a pull request, one given no change is left out."""
    notes, kept = list(suite.notes), []
    pairs = [(r.arm(c.a), r.arm(c.b)) for r in suite.repos for c in suite.contrasts]
    for model in suite.models:
        is_useful = not (suite.base and pairs)
        for a, b in pairs:
            agent, changed = suite.arm_models[model.label, b.name].agent, _changed(a, b)
            # One is enough: most repos keep a skill under several agents' names.
            is_given = any(_is_given(agent, path, a, b) for path in changed)
            if changed and not is_given:
                notes.append(_note(model.label, agent, changed))
            is_useful = is_useful or is_given or _rest(a) != _rest(b)
        if is_useful:
            kept.append(model)
    suite = replace(suite, notes=tuple(dict.fromkeys(notes)))
    return replace(suite, models=tuple(kept)) if kept else replace(suite, repos=())
