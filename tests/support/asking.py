"""Shorthand for tests of the answers stage."""

import asyncio
from dataclasses import dataclass

from aspect_ci.answers import Asker, AskSettings, Request
from aspect_ci.records.answer import Prompt
from aspect_ci.records.base import CellId
from aspect_ci.records.model import ModelSpec

CLAUDE = ModelSpec(provider="anthropic", model="claude-sonnet-5-6")
GPT = ModelSpec(provider="openai", model="gpt-6.2-sol")
CHAT = ModelSpec(provider="openai", model="gpt-6.2-sol", api="chat")
MODELS = {"messages": CLAUDE, "responses": GPT, "chat": CHAT}


def changed(model, /, **fields):
    return ModelSpec.model_validate(model.model_dump() | fields)


def requests_for(model=CLAUDE, tasks=1, samples=1, arms=("kb",), kb=40, task_size=0):
    return [
        Request(
            CellId("shop", f"t{task}", model.label, arm, sample),
            model,
            Prompt(shared=f"{arm} ".ljust(kb, "k"), rest=f" task {task}.".ljust(task_size, "t")),
        )
        for task in range(tasks)
        for sample in range(1, samples + 1)
        for arm in arms
    ]


def settings_for(cache, env, **options):
    return AskSettings(cache, env, **{"max_cost": 100, "retry_wait": 0.002} | options)


@dataclass
class Outcome:
    answers: list  # in the order of the requests
    spent: float | None
    notes: list

    @property
    def endings(self):
        return [answer.ending for answer in self.answers]


async def ask_all(requests, settings):
    async with asyncio.timeout(60), Asker(settings) as asker:
        pairs = [pair async for pair in asker.answers(requests)]
    assert len(pairs) == len(requests)
    answers = dict(pairs)
    return Outcome([answers[request] for request in requests], asker.spent, asker.notes)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def interrupt(requests, settings, when):
    """Cancels a run, as Ctrl-C does."""
    task = asyncio.create_task(ask_all(requests, settings))
    await until(lambda: when() or task.done())
    assert task.cancel(), task.result()
    await asyncio.gather(task, return_exceptions=True)
    assert asyncio.all_tasks() == {asyncio.current_task()}


def stored_files(cache):
    return sorted((cache / "answers" / "texts").glob("*/*.json"))
