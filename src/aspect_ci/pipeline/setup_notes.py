"""Says which changes to an agent's set-up a model is not given, and so can't measure."""

from aspect_ci.agents.placement import reads
from aspect_ci.common.agent_setup import is_setup
from aspect_ci.common.file_roles import agent_file
from aspect_ci.records.run import Contrast
from aspect_ci.records.suite import Repo, Suite

_MOST_NAMES = 3


def _changed_setup(repo: Repo, contrast: Contrast) -> list[str]:
    a, b = map(repo.arm, contrast.arms)
    paths = [path for path in {**a.kb, **b.kb} if a.kb.get(path) != b.kb.get(path)]
    return sorted(filter(is_setup, paths))


def unmeasured_notes(suite: Suite) -> list[str]:
    notes = []
    for repo, contrast in ((repo, c) for repo in suite.repos for c in suite.contrasts):
        changed = _changed_setup(repo, contrast)
        for model in suite.models:
            agent = suite.arm_models[model.label, contrast.b].agent
            arms = [repo.arm(name) for name in contrast.arms]
            unread = [p for p in changed if not (agent and any(reads(agent, p, a) for a in arms))]
            # Most repos keep one skill under several agents' names.
            if not unread or (agent and len(unread) < len(changed)):
                continue
            more = f" and {len(unread) - _MOST_NAMES} more" if len(unread) > _MOST_NAMES else ""
            readers = [name for p in unread if (entry := agent_file(p)) for name in entry.presets]
            remedy = f" Add `agent: {readers[0]}` to an entry of `models`." if readers else ""
            why = "which it does not read" if agent else "which only an agent loads"
            notes.append(
                f"{model.label} can't measure {', '.join(unread[:_MOST_NAMES])}{more}, "
                f"{why}.{remedy}"
            )
    return list(dict.fromkeys(notes))
