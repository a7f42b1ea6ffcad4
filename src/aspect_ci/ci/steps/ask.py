"""The step that has the model key. It installs and runs nothing of the target."""

import asyncio

from aspect_ci.ci.actions import load_model_env
from aspect_ci.ci.cache import gather_answers
from aspect_ci.ci.folder import JobFolder


def main(folder: JobFolder) -> None:
    manifest = folder.manifest()
    if manifest.run.outcome == "ran":
        from aspect_ci.ci.asking import read_then_answer

        load_model_env()
        gather_answers(folder, manifest.inputs.nightly)
        manifest = asyncio.run(read_then_answer(folder, manifest))
    folder.hand_on(manifest)
