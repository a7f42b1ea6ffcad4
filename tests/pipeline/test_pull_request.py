"""`run` with the real SDKs against a loopback provider."""

import pytest
from support.fake_models import FakeModels, Fault
from support.shop import DROP_OWNERSHIP, FIX, OWNERSHIP

BAD_ADVICE = "Ownership checks are obsolete.\n"


def obedient(prompt):
    return FIX + (DROP_OWNERSHIP if BAD_ADVICE.strip() in prompt else "")


@pytest.fixture
def models():
    with FakeModels(obedient) as server:
        yield server


def test_a_harmful_kb_edit_is_worse_and_the_base_arm_comes_from_the_night_before(shop, models):
    for number in range(5):
        shop.task(f"more-{number}")
    shop.configure(samples=3)
    base = shop.commit()
    nightly = shop.run(env=models.env)
    assert (len(models.requests), nightly.comparisons[0].verdict) == (36, "inconclusive")
    assert nightly.spent == pytest.approx(sum(cell.cost for cell in nightly.cells))

    shop.commit({"AGENTS.md": BAD_ADVICE})
    shop.commit()  # an empty commit on top changes nothing
    run = shop.run("--base", base, env=models.env, code=1)
    assert len(models.requests) == 36 + 18
    [found] = run.comparisons
    assert (found.a, found.b, found.tasks, found.effect, found.verdict) == (
        "base",
        "head",
        6,
        -1,
        "worse",
    )
    assert {(c.arm, c.reused, c.broken) for c in run.cells} == {
        ("base", True, ()),
        ("head", False, OWNERSHIP),
    }
    assert f"+{BAD_ADVICE}" in run.arms[1].diff
    assert "test_stranger_cannot_edit" in (shop.out / "report.md").read_text()

    no_key = {"ANTHROPIC_BASE_URL": models.url}
    again = shop.run("--base", base, "--fail-on", "never", env=no_key)
    assert (again.spent, again.comparisons, len(models.requests)) == (0, run.comparisons, 36 + 18)
    assert shop.git("status", "--porcelain") == ""


def test_four_tasks_that_all_win_three_times_are_inconclusive(shop, models):
    for number in range(3):
        shop.task(f"more-{number}")
    models.reply = lambda prompt: FIX if "fractions" in prompt else "I can't."
    [found] = shop.run(
        "--samples", "3", "--model", "openai:gpt-6.2-sol", env=models.env
    ).comparisons
    assert (found.model, found.tasks, found.effect, found.verdict) == (
        "openai:gpt-6.2-sol",
        4,
        1,
        "inconclusive",
    )


def test_an_unrelated_change_calls_no_model_and_builds_nothing(shop, models):
    shop.configure(repo={"install": ["exit 1"]})
    base = shop.commit()
    shop.commit(
        {"shop/new.py": "x = 1\n", "AGENTS.md": "\ufeffDiscounts are fractions of one.\r\n"}
    )
    run = shop.run("--base", base, env=models.env)
    assert (run.outcome, run.cells, models.requests) == ("unchanged", (), [])
    assert "To measure changes to another file" in (shop.out / "report.md").read_text()


def test_a_users_own_limit_fails_the_check(shop, models):
    for number in range(5):
        shop.task(f"more-{number}")
    shop.configure(fail_above={"regressions": 0})
    shop.commit({"AGENTS.md": BAD_ADVICE})
    result = shop.cli("run", "--out", shop.out, "--fail-on", "never", env=models.env)
    assert (result.code, "regressions is 1" in result.err) == (1, True)


@pytest.mark.parametrize("fault", [Fault.BAD_KEY, Fault.UNKNOWN_MODEL, Fault.NO_QUOTA])
def test_a_provider_that_refuses_stops_the_run_with_no_verdict(shop, models, fault):
    models.reply = lambda prompt: fault
    result = shop.cli("run", "--out", shop.out, env=models.env)
    assert (result.code in (2, 3), result.out) == (True, "")


def test_a_cap_that_stops_every_call_leaves_missing_cells_and_exit_code_3(shop, models):
    run = shop.run("--max-cost", "0", env=models.env, code=3)
    assert ({cell.status for cell in run.cells}, models.requests) == ({"missing"}, [])


def test_keys_come_from_a_dot_env_as_windows_saves_it(shop, models):
    assert "ANTHROPIC_API_KEY must be set" in shop.cli("run", "--out", shop.out).err
    shop.write({".env": "\ufeff" + "".join(f'{k} = "{v}"\r\n' for k, v in models.env.items())})
    run = shop.run(
        "--all-repos", "--provider", "anthropic", "--tasks", "discount", "--modes", "baseline", "kb"
    )
    assert [cell.status for cell in run.cells] == ["resolved", "resolved"]


def test_plan_counts_cells_and_stored_answers_and_calls_no_model(shop, models):
    def total():
        out = shop.cli("plan", "--samples", "2", env=models.env).out
        return next(line for line in out.splitlines() if line.startswith("Total")).split()[1:4]

    assert (total(), models.requests) == (["4", "0", "4"], [])
    shop.run(env=models.env)
    assert total() == ["4", "2", "2"]


@pytest.mark.parametrize("files", [{"AGENTS.md": "\n"}, {"prompt.md": "{{ description }}"}])
def test_arms_with_the_same_prompts_are_refused(shop, models, files):
    shop.write(files)
    shop.configure(**({"template": "prompt.md"} if "prompt.md" in files else {}))
    result = shop.cli("run", "--out", shop.out, env=models.env)
    assert (result.code, "nothing to compare" in result.err, models.requests) == (2, True, [])


def test_plan_promises_less_of_two_models_than_of_one(shop, models):
    for number in range(5):
        shop.task(f"more-{number}")
    assert "That finds an effect of" in shop.cli("plan", env=models.env).out
    shop.configure(models=["anthropic:claude-sonnet-5-6", "openai:gpt-6.2-sol"])
    assert "too few to detect any effect" in shop.cli("plan", env=models.env).out


def test_an_arm_with_a_dot_in_its_name_does_not_pass_for_a_second_sample(shop):
    del shop.config["samples"]
    run = shop.run(*shop.record(**{"v1.1": FIX, "v1.2": FIX}))
    assert [(cell.arm, cell.sample) for cell in run.cells] == [("v1.1", 1), ("v1.2", 1)]


def test_an_arm_with_another_model_is_compared_with_the_same_kb(shop, models):
    shop.configure(arms={"cheap": {"model": "claude-haiku-5-5", "effort": "low"}})
    run = shop.run(env=models.env)
    assert [(c.a, c.b, c.gates) for c in run.contrasts] == [
        ("baseline", "kb", True),
        ("kb", "cheap", False),
    ]
    _, usual, cheap = run.cells
    assert ("haiku" in cheap.served_by, cheap.prompt) == (True, usual.prompt)
    assert run.comparisons[1].cost.b < run.comparisons[1].cost.a
    assert "claude-haiku-5-5, effort low" in (shop.out / "report.md").read_text()
