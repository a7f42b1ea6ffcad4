"""Works out from a repo's own files how to build the environment for its tests."""

import re

from aspect_ci.records.suite import RunnerSpec, Tree
from aspect_ci.sandbox.recipe import node, python
from aspect_ci.sandbox.recipe.folder import PINS, Folder, Recipe
from aspect_ci.sandbox.recipe.inputs import given_inputs

__all__ = ["PINS", "Recipe", "recipe_for"]


def recipe_for(repo: str, tree: Tree, runner: RunnerSpec) -> Recipe:
    folder = Folder(repo, tree, runner.workdir)
    command = runner.test_command
    if runner.install is not None:
        recipe = Recipe(
            [["/bin/sh", "-ec", line] for line in runner.install],
            requires_python=python.required_version(folder),
            inputs=given_inputs(folder, " ".join(runner.install)),
        )
    elif command is None or re.search(r"python|pytest|manage\.py", command):
        recipe = python.recipe(folder)
    else:
        recipe = node.recipe(folder) if folder.has("package.json") else Recipe()
    if command and "jest-junit" in command:
        recipe.commands.append(node.JEST_JUNIT)
    if command is None:
        recipe.needs = python.runner_needs(folder, runner.pytest_args)
    return recipe
