"""The step for agents and repair turns. It holds the key outside the sandbox, and has no token."""

import asyncio

from aspect_ci.answers import Asker
from aspect_ci.ci.actions import load_model_env
from aspect_ci.ci.cache import add_entries
from aspect_ci.ci.folder import JobFolder
from aspect_ci.ci.results import ShardResult, paid_answers, save_paid_answers, save_result
from aspect_ci.ci.shard import open_shard
from aspect_ci.ci.steps.prepare import LEFT_OUT
from aspect_ci.common.json_files import load
from aspect_ci.pipeline.source import bill_of


def main(folder: JobFolder) -> None:
    load_model_env()
    shard = open_shard(folder)
    left_out = load(folder.job / LEFT_OUT, ShardResult).tasks
    unusable = {found.key for found in left_out}
    keys = [key for key in shard.part.tasks if key not in unusable]
    add_entries(folder.answer_store, paid_answers(folder, shard.manifest))  # by an earlier attempt
    source = Asker(shard.plan.settings)
    try:
        tested = asyncio.run(shard.score(keys, source))
    finally:
        save_paid_answers(shard)
    paths = [cell.transcript for found in tested for cell in found.cells if cell.transcript]
    transcripts = {path: (folder.job / path).read_text("utf-8") for path in paths}
    save_result(
        shard,
        ShardResult(tasks=(*left_out, *tested), bill=bill_of(source), transcripts=transcripts),
    )
