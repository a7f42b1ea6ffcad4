import asyncio

from support.asking import CLAUDE, changed, interrupt, requests_for, stored_files, until
from support.fake_models import Fault

from aspect_ci.answers import Asker
from aspect_ci.answers.throttle import START, Throttle


def test_sixty_calls_are_in_flight_at_once_under_the_default_cap(server, settings):
    server.reply = lambda _: Fault.STALL
    requests = requests_for(tasks=10, samples=3, arms=("a", "b"), kb=80_000, task_size=40_000)
    asyncio.run(interrupt(requests, settings(max_cost=25), lambda: server.peak == 60))


def test_a_tight_limit_is_met_without_losing_or_flooding(server, run):
    server.max_concurrent, server.delay = 4, 0.02
    assert set(run(requests_for(tasks=150)).endings) == {"complete"}
    assert server.peak == 4 and len(server.requests) < 3 * 150


def test_a_rate_limit_is_waited_out(server, run):
    server.rate = (10, 0.05)
    assert set(run(requests_for(tasks=150)).endings) == {"complete"}
    assert any(call.fault for call in server.requests)


def test_an_entry_can_limit_its_own_concurrency(server, run):
    server.delay = 0.02
    run(requests_for(changed(CLAUDE, concurrency=1), tasks=4))
    assert server.peak == 1


def test_a_burst_of_refusals_halves_the_limit_once_and_success_raises_it():
    async def scenario():
        throttle = Throttle()
        for _ in range(10):
            throttle.slow_down(sent=0, pause=0)
        assert throttle.limit == START // 2
        for _ in range(START):
            throttle.succeeded()
        assert throttle.limit > START

    asyncio.run(scenario())


def test_answers_arrive_early_and_asking_goes_on_while_the_caller_is_busy(
    server, settings, tmp_path
):
    server.reply = lambda prompt: Fault.STALL if "task 0" in prompt else "fine"

    async def scenario():
        async with Asker(settings()) as asker:
            async for _ in asker.answers(requests_for(changed(CLAUDE, concurrency=2), tasks=6)):
                await until(lambda: len(stored_files(tmp_path)) == 5)
                break
        await until(lambda: asyncio.all_tasks() == {asyncio.current_task()})

    asyncio.run(scenario())
