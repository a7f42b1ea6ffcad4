"""What each agent is given for a task: the request, and a workspace with one arm's KB."""

from dataclasses import dataclass

from aspect_ci.agents.placement import Placement, Placer
from aspect_ci.agents.presets import arguments_of, preset_of, variables_of
from aspect_ci.agents.program import files_elsewhere
from aspect_ci.common.file_roles import agent_file
from aspect_ci.common.store import digest
from aspect_ci.pipeline.arm_text import kb_of
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.suite import Repo, Suite, Task
from aspect_ci.suite import Project

_VERSION = 2  # of how an agent is run; raise it when stored answers would no longer hold


@dataclass(frozen=True)
class Brief:
    prompt: Prompt
    placement: Placement
    arguments: tuple[str, ...]
    digest: str  # of all that decides the answer, beside the prompt and the model


def _start_files(task: Task) -> tuple[str, ...]:
    """A mined task's files come from its solution. Finding them is what a KB should help with."""
    return () if "mined" in task.tags else task.files


def _request(task: Task) -> Prompt:
    """The same in every arm. An agent has its own template, and finds the KB for itself."""
    parts = [task.description.strip()]
    for title, items in (
        ("Expectations", task.expectations),
        ("Files to start from", _start_files(task)),
    ):
        parts += ["\n".join([f"{title}:", *(f"- {item}" for item in items)])] if items else []
    parts.append(
        "Make the change in this folder, and keep the rest of the project working. Nobody can "
        "answer a question. Don't weaken existing tests or change how tests are run."
    )
    return Prompt(shared="", rest="\n\n".join(parts) + "\n")


def _identity(model: ModelSpec, suite: Suite) -> str:
    return digest(
        _VERSION,
        model.model_dump(include={"agent", "command", "timeout", "memory", "max_cost"}),
        model.most_turns,
        preset_of(model).model_dump(),
        variables_of(model),
        [suite.scripts.get(word) for word in model.program_words],
        [file.read_bytes() for file in files_elsewhere(model)],
    )


class Briefs:
    def __init__(self, project: Project, suite: Suite) -> None:
        self._project = project
        self._models = suite.arm_models
        self._agents = {m: _identity(m, suite) for m in self._models.values() if m.agent}
        self._briefs: dict[tuple[str, str, str, str], Brief] = {}
        self.notes: list[str] = []
        for repo in suite.repos if self._agents else ():
            self._add(repo)

    def __getitem__(self, cell: CellId) -> Brief:
        return self._briefs[cell.repo, cell.task, cell.model, cell.arm]

    def placement(self, cell: CellId) -> Placement:
        """Empty if the cell has no agent."""
        brief = self._briefs.get(cell[:4])
        return brief.placement if brief else Placement(frozenset(), {}, (), "")

    def _add(self, repo: Repo) -> None:
        by_tree: dict[str, list[Task]] = {}
        for task in repo.tasks:
            by_tree.setdefault(task.tree.digest, []).append(task)
        unlisted: set[str] = set()
        left_out: dict[str, None] = {}
        for tasks in by_tree.values():
            placer = Placer(repo, tasks[0].tree, self._project.root)
            unlisted.update(placer.unlisted)
            for arm in repo.arms:
                kb = kb_of(repo, arm, tasks[0].tree, self._project.cache)
                for (label, name), model in self._models.items():
                    if name == arm.name and model.agent:
                        placement = placer.place(arm, kb, model)
                        left_out |= dict.fromkeys(placement.fitted.left_out)
                        for task in tasks:
                            key = repo.name, task.id, label, name
                            self._briefs[key] = self._brief(model, task, placement)
        if left_out:
            self.notes.append(f"Left out of the agents' sandbox: {'; '.join(left_out)}.")
        if unlisted:
            self.notes.append(
                f"No arm's agent was given {', '.join(sorted(unlisted)[:5])}: add such files to "
                f"repos.{repo.name}.kb to measure them."
            )

    def _brief(self, model: ModelSpec, task: Task, placement: Placement) -> Brief:
        files = [path for path in _start_files(task) if not placement.holds(path)]
        kinds = {entry.kind for entry in map(agent_file, placement.setup) if entry}
        arguments = tuple(arguments_of(model, placement.kb, files, bool(kinds - {"skill"})))
        runner = task.runner.model_dump(mode="json", exclude={"tests", "timeout", "memory"})
        whole = digest(self._agents[model], placement.digest, arguments, runner)
        return Brief(_request(task), placement, arguments, whole)
