"""The step for agents and repair turns. It holds the key outside the sandbox, and has no token."""

import asyncio
from dataclasses import replace

from aspect_ci.ci.actions import load_model_env
from aspect_ci.ci.cache import add_entries
from aspect_ci.ci.folder import Folder
from aspect_ci.ci.results import Result, paid_answers, save_paid_answers, save_result
from aspect_ci.ci.shard import open_shard
from aspect_ci.ci.steps.prepare import LEFT_OUT
from aspect_ci.common.json_files import load
from aspect_ci.common.progress import progress_display
from aspect_ci.pipeline.sharded import run_tasks


def main(folder: Folder) -> None:
    load_model_env()
    shard = open_shard(folder)
    inputs, part = shard.plan.inputs, shard.part
    left_out = load(folder.job / LEFT_OUT, Result).tasks
    unusable = {found.key for found in left_out}
    keys = [key for key in part.tasks if key not in unusable]
    settings = shard.work.ask_settings(part.max_cost, fresh=inputs.nightly, batch=inputs.batch)
    settings = replace(settings, max_tokens=part.max_tokens)
    add_entries(folder.answer_store, paid_answers(folder, shard.plan))  # by an earlier attempt
    try:
        with shard.tester() as tester, progress_display() as progress:
            tested, bill = asyncio.run(
                run_tasks(shard.work, keys, settings, tester, progress, folder.job)
            )
    finally:
        save_paid_answers(shard)
    paths = [cell.transcript for found in tested for cell in found.cells if cell.transcript]
    transcripts = {path: (folder.job / path).read_text("utf-8") for path in paths}
    save_result(shard, Result(tasks=(*left_out, *tested), bill=bill, transcripts=transcripts))
