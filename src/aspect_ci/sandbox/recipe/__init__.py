"""Works out from a repo's own files how to build the environment for its tests."""

import re

from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox.recipe import compiled, node, python
from aspect_ci.sandbox.recipe.folder import PINS, Folder, Recipe
from aspect_ci.sandbox.recipe.inputs import given_inputs
from aspect_ci.sandbox.toolchains import languages_in

__all__ = ["PINS", "Folder", "Recipe", "recipe_for"]

_MANIFESTS = {"node": ("package.json",), **compiled.MANIFESTS}


def _languages_present(folder: Folder) -> list[str]:
    return [name for name, files in _MANIFESTS.items() if any(map(folder.has, files))]


def _detected(folder: Folder, command: str | None) -> Recipe:
    """The test command's programs say which project it is for; failing that, the manifests do."""
    named = languages_in(command or "")
    present = _languages_present(folder)
    language = next((name for name in named if name in present), None)
    if language is None and (command is None or re.search(r"python|pytest|manage\.py", command)):
        return python.recipe(folder)
    if not present:
        return Recipe()
    language = language or present[0]
    recipe = node.recipe(folder) if language == "node" else compiled.recipe(folder, language)
    recipe.languages = [language]
    return recipe


def recipe_for(repo: str, tree: Tree, runner: RunnerSpec) -> Recipe:
    folder = Folder(repo, tree, runner.workdir)
    command = runner.test_command
    if runner.install is None:
        recipe = _detected(folder, command)
    else:
        recipe = Recipe(
            [["/bin/sh", "-ec", line] for line in runner.install],
            requires_python=python.required_version(folder),
            inputs=given_inputs(folder, " ".join(runner.install)),
            languages=_languages_present(folder) if command else [],
        )
    named = languages_in("\n".join([command or "", *runner.setup, *(runner.install or ())]))
    recipe.languages = sorted({*recipe.languages, *named, *(["node"] if runner.node else [])})
    if command and "jest-junit" in command:
        recipe.commands.append(node.JEST_JUNIT)
    if command is None:
        recipe.needs = python.runner_needs(folder, runner.pytest_args)
    recipe.needs += runner.packages
    return recipe
