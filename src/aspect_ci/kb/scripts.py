"""Finds the commands that a repo's task runners, commit hooks and CI run."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.config_files import ConfigFiles, rows, strings, table
from aspect_ci.kb.files import ancestors

# Words of the commands that check or regenerate code.
CHECKS = re.compile(
    r"test|lint|check|type|fmt|format|verify|e2e|\b(fix|gen|generate|build|mypy|pyright|tsc|ruff|black"
    r"|flake8|isort|prettier|biome|jest|mocha|tox|nox|pre-commit)\b"
)
# A program and its arguments, after any variables.
_COMMAND = re.compile(r"(\w+=[^\s$]* )*[\w.$/({][\w./(){}$-]*( |$)(?!=)")
_NOISE = re.compile(
    r"(echo|printf|if|fi|then|elif|else|for|do|done|export|set|source|exit|cd|rm|cp|mv|mkdir|ls"
    r"|cat|find|grep|sed|jq|git|gh|curl|docker|test)\b(?!-)"
    r"|.* (install|uninstall|publish|upload|sync)\b|.*GITHUB_|.*secrets\."
)
_RECIPE = re.compile(r"^@?([A-Za-z][\w-]*)(?: [^:\n]*)?:(?![=:])(.*)((?:\n[ \t].*)*)", re.MULTILINE)
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_RUNNERS = {
    "poe": ("tool", "poe", "tasks"),
    "pdm run": ("tool", "pdm", "scripts"),
    "hatch run": ("tool", "hatch", "envs", "default", "scripts"),
    "task": ("tool", "taskipy", "tasks"),
}


class Script(NamedTuple):
    file: str
    # What one types, and the commands that it then runs.
    command: str
    steps: list[str]
    # Whether it has more lines than these, such as those that install.
    abridged: bool = False


def find_scripts(codebase: Codebase, config: ConfigFiles) -> Iterator[Script]:
    for path in config.named("package.json"):
        runner = node_package_manager(config, path)
        for name, line in table(config.get(path, "scripts")).items():
            yield Script(path, f"{runner} run {name}", strings(line))
    for path in config.named("makefile", "justfile", ".justfile"):
        runner = "make" if path.lower().endswith("makefile") else "just"
        for name, needs, body in _RECIPE.findall(config.text(path).replace("\\\n", " ")):
            first = [f"{runner} {need}" for need in needs.partition("#")[0].split()]
            steps = _commands(body)
            abridged = len(steps) < len(body.strip().splitlines())
            yield Script(path, f"{runner} {name}", first + steps, abridged)
    for path in config.named("pyproject.toml"):
        for runner, keys in _PYTHON_RUNNERS.items():
            for name, task in table(config.get(path, *keys)).items():
                yield Script(path, f"{runner} {name}", strings(table(task).get("cmd", task)))
    for path in config.named("tox.ini"):
        for section, options in table(config.get(path)).items():
            kind, _, name = section.partition(":")
            if kind == "testenv" and (steps := _commands(options.get("commands", ""))):
                yield Script(path, f"tox -e {name}" if name else "tox", steps)
    for path in config.named("noxfile.py"):
        for symbol in codebase.sources[path].symbols.values() if path in codebase.sources else ():
            for call in symbol.decorators:
                if call.verb == "session":
                    yield Script(path, f"nox -s {call.keywords.get('name') or symbol.name}", [])
    yield from _build_tools(codebase, config)


def _build_tools(codebase: Codebase, config: ConfigFiles) -> Iterator[Script]:
    for tool, wrapper, names in (
        ("mvn", "mvnw", ("pom.xml",)),
        ("gradle", "gradlew", ("build.gradle", "build.gradle.kts")),
    ):
        if path := next(config.named(*names), None):
            wrapped = posixpath.join(posixpath.dirname(path), wrapper) in codebase.files
            yield Script(path, f"./{wrapper} test" if wrapped else f"{tool} test", [])
    if path := next((p for p in config.under("") if p.endswith((".sln", ".slnx"))), None):
        yield Script(path, f"dotnet test {posixpath.basename(path)}", [])


def node_package_manager(config: ConfigFiles, manifest: str) -> str:
    """By the nearest `packageManager` or lock file."""
    for folder in ancestors(manifest):
        for path in config.named("package.json", *_NODE_LOCKS):
            if posixpath.dirname(path) == folder:
                if path.endswith("package.json"):
                    found = "".join(strings(config.get(path, "packageManager"))).partition("@")[0]
                else:
                    found = _NODE_LOCKS[posixpath.basename(path).lower()]
                if found:
                    return found
    return "npm"


def commit_hooks(config: ConfigFiles) -> list[str]:
    return [
        name
        for path in config.named(".pre-commit-config.yaml", ".pre-commit-config.yml")
        for repo in rows(config.get(path, "repos"))[:100]
        for hook in rows(repo.get("hooks"))[:100]
        for name in strings(hook.get("id"))
    ]


def ci_checks(config: ConfigFiles) -> Iterator[tuple[str, list[str]]]:
    """Each GitHub workflow that pull requests start, with its commands that check the code."""
    for path in config.under(".github/workflows/"):
        if not path.endswith((".yml", ".yaml")):
            continue
        events = config.get(path, "on")
        if {"pull_request", "workflow_call"}.isdisjoint([*table(events), *strings(events)]):
            continue
        found = []
        shared = config.get(path, "defaults")
        for job in list(table(config.get(path, "jobs")).values())[:100]:
            steps = rows(table(job).get("steps"))[:100]
            if any("repository" in table(step.get("with")) for step in steps):
                continue  # It checks out another project, so its commands may be that one's.
            defaults = table(table(table(job).get("defaults") or shared).get("run"))
            for step in steps:
                body = "".join(strings(step.get("run")))
                folder = strings(step.get("working-directory", defaults.get("working-directory")))
                # After a `cd`, a command would be wrong without it.
                for line in _commands(re.split(r"(?m)^\s*cd [^&\n]*$", body)[0]):
                    if CHECKS.search(line):
                        found.append(f"cd {folder[0]} && {line}" if folder else line)
        if found:
            yield path, list(dict.fromkeys(found))


def _commands(body: str) -> list[str]:
    """The lines of a shell script that do its work."""
    lines = (" ".join(line.split()).lstrip("@-") for line in body.replace("\\\n", " ").splitlines())
    return [
        line
        for line in lines
        if _COMMAND.match(line) and not _NOISE.match(re.sub(r"^cd \S+ && ", "", line))
    ]
