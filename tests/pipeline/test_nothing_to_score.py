"""A run with nothing to score stops before it pays."""

from support.fake_models import FakeModels


def test_a_repo_with_no_usable_task_is_refused_before_any_call(shop):
    shop.task("discount", hidden="def test_nothing():\n    pass\n")
    with FakeModels(lambda prompt: "x") as models:
        result = shop.cli("run", "--out", shop.out, env=models.env)
        assert result.code == 2 and "No task of shop can be scored" in result.err
        assert models.requests == []
