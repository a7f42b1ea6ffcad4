"""Converts one repo's tasks and stored answers."""

import re
from dataclasses import dataclass, field

from aspect_ci.authoring.importer import findings
from aspect_ci.authoring.importer.checkout import TEST_MAP, Checkout, OldTask
from aspect_ci.authoring.importer.hidden import REGRESSION, RepoTests
from aspect_ci.authoring.importer.knowledge import task_and_rest
from aspect_ci.authoring.importer.old_prompts import OldPrompt, read_prompt
from aspect_ci.authoring.importer.target import Target
from aspect_ci.authoring.mine.task_file import task_yaml

_MODULE_MARK = re.compile(rb"^pytestmark\b[^\n]*aspect_bench", re.M)
_RESPONSE = re.compile(r"([\w-][\w.-]*)_(\d{8}_\d{6})")


@dataclass
class RepoImport:
    checkout: Checkout
    name: str
    target: Target
    with_regression: bool
    files: dict[str, bytes] = field(default_factory=dict)  # by path in the new suite
    tasks: list[str] = field(default_factory=list)
    leaked: dict[str, None] = field(default_factory=dict)  # names that only old prompts define
    answered: dict[str, set[tuple[str, str]]] = field(default_factory=dict)  # (task, mode)
    _noted: dict[str, list[str]] = field(default_factory=dict)
    _sources: dict[str, str] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        return [f"{findings.some(tasks, 8)}: {note}" for note, tasks in sorted(self._noted.items())]

    def _note(self, task: OldTask, note: str) -> None:
        self._noted.setdefault(note, []).append(task.id)

    def add_tasks(self) -> None:
        tests = RepoTests(self.checkout, self.name)
        for task in self.checkout.tasks(self.name):
            prompt, modules = self._prompt(task), tests.of(task)
            if not modules:
                self._note(task, f"Left out, with no test file. Add it to the map in {TEST_MAP}.")
            elif not prompt.request:
                self._note(task, "Left out, with neither a baseline prompt nor a description.")
            else:
                self._add(task, prompt, tests, modules)

    def _prompt(self, task: OldTask) -> OldPrompt:
        name = f"src/repos/{self.name}/prompts/{task.id}_baseline.txt"
        prompt = read_prompt(self.checkout.text(name) if self.checkout.has(name) else "")
        request = prompt.request or task.description.strip()
        if prompt.files or not request:
            return OldPrompt(request, prompt.files)
        self._note(task, "No baseline prompt lists its files, so check `files` in its task.yaml.")
        words = (word.strip(".") for word in re.findall(r"[\w./-]+", request.replace("\\", "/")))
        return OldPrompt(request, dict.fromkeys(filter(self.target.find, words), ""))

    def _shown(self, task: OldTask, prompt: OldPrompt) -> list[str]:
        if self.target.repository is None:
            return list(prompt.files)
        paths = []
        for written, copy in prompt.files.items():
            path = self.target.find(written)
            if path is None:
                self._note(task, f"The commit has no {written}, so it is not shown.")
                continue
            paths.append(path)
            if path not in self._sources:
                self._sources[path] = self.target.text(path)
            if extra := findings.extra_definitions(copy, self._sources[path]):
                self.leaked |= dict.fromkeys(extra)
                self._note(
                    task,
                    f"The old prompt's {path} holds {findings.some(extra)}, which the commit lacks "
                    "and which may be a solution. The commit's file is shown instead.",
                )
        return list(dict.fromkeys(paths))

    def _add(self, task: OldTask, prompt: OldPrompt, tests: RepoTests, modules: list[str]) -> None:
        shown = self._shown(task, prompt)
        sources = [tests.modules[name] for name in modules]
        header = "# Imported from Aspect-Bench.\n"
        if why := findings.out_of_reach(sources, tests.support, shown):
            self._note(task, why)
            header += f"# {why}\n"
        for weakness in findings.weaknesses(sources):
            self._note(task, weakness)
        if not all(map(_MODULE_MARK.search, sources)):
            self._note(task, "Tests without the aspect_bench mark now run too.")
        if self.with_regression and REGRESSION in tests.modules:
            modules = [*modules, REGRESSION]
        fields = {
            "name": task.name,
            "description": f"{prompt.request}\n",
            "files": shown,
            "tags": list(task.tags),
            "difficulty": task.difficulty,
        }
        folder = f"tasks/{self.name}/{task.id}"
        self.files[f"{folder}/task.yaml"] = task_yaml(
            {k: v for k, v in fields.items() if v}, header
        )
        self.files |= {f"{folder}/hidden/{p}": data for p, data in tests.hidden(modules).items()}
        self.tasks.append(task.id)

    def add_answers(self) -> None:
        """Aspect-Bench keeps each as <repo>_<task>_<mode>_<experiment>.txt."""
        tasks = {f"{self.name}_{task}": task for task in self.tasks}
        for file in self.checkout.files("src/responses"):
            start, rest = task_and_rest(file.removesuffix(".txt"), list(tasks))
            if found := _RESPONSE.fullmatch(rest):
                mode, experiment = found.groups()
                path = f"answers/{experiment}/{self.name}/{tasks[start]}/{mode}.md"
                self.files[path] = self.checkout.read(f"src/responses/{file}")
                self.answered.setdefault(experiment, set()).add((tasks[start], mode))
