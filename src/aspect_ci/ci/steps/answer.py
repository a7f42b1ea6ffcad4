"""Asks for the answers that waited until their tasks had been tried. It has the key."""

import asyncio

from aspect_ci.ci.actions import load_model_env, set_outputs
from aspect_ci.ci.asking import answer_tried
from aspect_ci.ci.folder import JobFolder


def main(folder: JobFolder) -> None:
    manifest = folder.manifest()
    load_model_env()
    set_outputs(**manifest.answers_entry())
    folder.hand_on(asyncio.run(answer_tried(folder, manifest)))
