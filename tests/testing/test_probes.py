"""Requests with no hidden tests, and the commands that check rules."""

import asyncio
from dataclasses import replace

from support.shop import CART, OWNERSHIP

from aspect_ci.suite import Selection, load_suite, open_project
from aspect_ci.testing import Tester, probe, score


def with_probe(shop, work):
    scratch = shop.folder / "scratch"
    scratch.mkdir()
    [task] = (
        load_suite(open_project(shop.root / "aspect-ci.yaml"), Selection(), scratch).repos[0].tasks
    )

    async def main():
        async with Tester(shop.cache, scratch, probe(scratch), jobs=1, warm=False) as tester:
            return await work(tester, replace(task, hidden={}, patch=None, rules=("a",)))

    return asyncio.run(main())


async def scores(tester, task, *texts):
    prepared = await tester.prepare(task, None)
    assert not prepared.problem and not prepared.unavailable
    trials = [await tester.trial(prepared, {"shop/cart.py": text.encode()}) for text in texts]
    record, results = score(prepared, trials)
    assert record.targets == ()
    return [(result.status, result.broken) for result in results]


def test_a_probe_faces_the_own_suite_and_commands_see_its_files(shop):
    async def work(tester, task):
        careless = CART.replace("user == owner", "True")
        assert await scores(tester, task, CART + "X = 1\n", careless) == [
            ("resolved", ()),
            ("unresolved", OWNERSHIP),
        ]
        command = "cat new.txt; ls tests; python -c 'import pytest' && exit 7"
        task = replace(task, hidden={"tests/test_secret.py": b""})
        code, output = await tester.run_command(task, {"new.txt": b"new\n"}, command)
        assert (code, set(output.split()) - {"__pycache__"}) == (7, {"new", "test_cart.py"})

    with_probe(shop, work)


def test_a_probe_of_a_repo_without_tests_needs_no_environment(shop):
    shop.configure(repo={"tests": None, "install": ["exit 1"]})
    shop.commit({"tests/test_cart.py": None})
    assert with_probe(shop, lambda *both: scores(*both, "")) == [("resolved", ())]
