"""What is sent for each cell: a rendered prompt for a model, a brief for an agent."""

from collections.abc import Iterable
from pathlib import Path

from aspect_ci.answers import Request
from aspect_ci.common.text import read_text
from aspect_ci.pipeline.arm_text import prompt_kb
from aspect_ci.pipeline.briefs import Briefs
from aspect_ci.prompts import Renderer, layout
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId
from aspect_ci.records.suite import Repo, Suite, Task

Prompts = dict[tuple[str, str, str], Prompt]  # by repo, task and arm


def render_prompts(repo: Repo, tasks: Iterable[Task], cache: Path) -> Prompts:
    renderers: dict[str, dict[str, Renderer]] = {}
    prompts = {}
    for task in tasks:
        tree = task.tree
        if tree.digest not in renderers:
            lines = layout(tree.blobs.keys() - repo.hidden_from_layout)
            renderers[tree.digest] = {
                arm.name: Renderer(
                    arm.template, repo.name, lines, prompt_kb(repo, arm, tree, cache)
                )
                for arm in repo.arms
            }
        files = {path: read_text(tree.path / path) for path in task.files}
        for arm, renderer in renderers[tree.digest].items():
            prompts[repo.name, task.id, arm] = renderer.prompt(task, files)
    return prompts


def requests_for(
    suite: Suite, cells: Iterable[CellId], briefs: Briefs, cache: Path
) -> tuple[Request, ...]:
    prompts: Prompts = {}
    for repo in suite.repos:
        prompts |= render_prompts(repo, repo.tasks, cache)

    def request(cell: CellId) -> Request:
        model = suite.arm_models[cell.model, cell.arm]
        if model.agent:
            return Request(cell, model, briefs[cell].prompt, brief=briefs[cell].digest)
        return Request(cell, model, prompts[cell.repo, cell.task, cell.arm])

    return tuple(map(request, cells))
