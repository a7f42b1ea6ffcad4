"""Turns an npm project's own test script into a command that writes JUnit XML."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from aspect_ci.sandbox.recipe.folder import Folder, dig

JUNIT = "junit.xml"
# A shell word keeps its quotes, as it is written out again.
_TOKEN = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\;&|()<>])+|[;&|()<>]+""")
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*=.*")
_RUNNER = re.compile(r"(?:\S*/)?(?:_|ts-)?(vitest|jest|mocha)(?:\.[cm]?js)?")
_RUNS_SCRIPTS = ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all")
# Options that only report, watch or stop early: those that take a value, and those that need none.
_WITH_VALUE = re.compile(
    r"-R|-O|--(reporters?|reporter-options?|outputFile\S*|test-reporter(-destination)?|"
    r"coverage(Threshold|Directory|Reporters|Provider)|collectCoverageFrom)"
)
_FLAG = re.compile(
    r"-b|--(coverage\S*|collect-?[cC]overage|watch\w*|ui|run|ci|bail|typecheck|"
    r"(experimental-)?test-coverage\S*)"
)
_OPTIONS = {
    "vitest": f"run --coverage.enabled=false --reporter=junit --outputFile={JUNIT}",
    "jest": "--ci --coverage=false --reporters=jest-junit --watchman=false",
    "mocha": f"--reporter xunit --reporter-options output={JUNIT}",
    "node": f'--test-reporter="$NODE_JUNIT" --test-reporter-destination={JUNIT}',
}
_USUAL_SCRIPTS = ("test", "test:unit", "unit", "test:run", "test:ci")
_CONFIGS = r"(vite|vitest|jest)\.(config|workspace)\.\w+|\.mocharc\.\w+"


class Call(NamedTuple):
    """One start of a test runner."""

    runner: str
    before: list[str]  # variables, and the program
    arguments: list[str]

    @property
    def command(self) -> str:
        return " ".join([*self.before, _OPTIONS[self.runner], *self.arguments, "{tests}"])

    @property
    def runs_all(self) -> bool:
        return all(word.startswith("-") for word in self.arguments)


def _steps(script: str) -> Iterator[list[str]]:
    words: list[str] = []
    for token in (*_TOKEN.findall(script), ";"):
        if token[0] in "<>" and words[-1:] in (["1"], ["2"]):
            words.pop()
        if token[0] in ";&|()<>":
            yield words
            words = []
        else:
            words.append(token)


def _kept(words: list[str]) -> list[str]:
    kept: list[str] = []
    for previous, word in zip(["", *words], words, strict=False):
        name = word.partition("=")[0]
        is_value = _WITH_VALUE.fullmatch(previous) or (previous == "--bail" and word.isdigit())
        if not (is_value or _WITH_VALUE.fullmatch(name) or _FLAG.fullmatch(name) or word == "--"):
            kept.append(word)
    return kept


def _call(words: list[str]) -> Call | None:
    """Wrappers such as cross-env and c8 are dropped, and Node with its options is kept."""
    node = next((i for i, word in enumerate(words) if word in ("node", "tsx")), None)
    for index, word in enumerate(words):
        named = _RUNNER.fullmatch(word)
        after_node = node is not None and node < index
        if named or (word == "--test" and after_node):
            start = node if node is not None and after_node else index
            runner, rest = named[1] if named else "node", words[index + 1 :]
            if runner == "vitest" and rest[:1] in (["bench"], ["typecheck"]):
                return None
            if runner == "vitest" and rest[:1] in (["run"], ["dev"], ["watch"]):
                rest = rest[1:]
            variables = list(filter(_VARIABLE.fullmatch, words[:start]))
            return Call(runner, [*variables, *_kept(words[start : index + 1])], _kept(rest))
    return None


def _calls(scripts: Mapping[str, object], name: str, seen: set[str]) -> Iterator[Call]:
    """Those of a script, and of the scripts that it runs."""
    seen.add(name)
    for words in _steps(str(scripts[name])):
        runs_scripts = any(word in _RUNS_SCRIPTS for word in words)
        if named := [word for word in words if runs_scripts and word in scripts]:
            variables = list(filter(_VARIABLE.fullmatch, words))
            for other in named:
                for call in _calls(scripts, other, seen) if other not in seen else ():
                    yield call._replace(before=[*variables, *call.before])
        elif found := _call(words):
            yield found


def scripted_command(folder: Folder) -> str:
    """From the first script that runs tests. A call that runs them all beats one that runs some."""
    scripts = dig(folder.json("package.json"), "scripts")
    usual = [name for name in _USUAL_SCRIPTS if name in scripts]
    others = [name for name in scripts if "test" in name and not re.search("e2e|bench", name)]
    for name in (*usual, *others):
        if calls := list(_calls(scripts, name, set())):
            return max(calls, key=lambda call: call.runs_all).command
    return ""


def implied_command(folder: Folder) -> str:
    """For a runner that is a dependency, though no script starts it."""
    package = folder.json("package.json")
    listed = {*dig(package, "dependencies"), *dig(package, "devDependencies")}
    runner = next((name for name in ("vitest", "jest", "mocha") if name in listed), None)
    return Call(runner, [runner], []).command if runner else ""


def configures_a_runner(folder: Folder) -> bool:
    own = [path for path in folder.blobs_named(_CONFIGS) if "/" not in path]
    return bool(own) or "jest" in folder.json("package.json")
