"""The workspace that each arm's agent is given."""

import pytest
from pydantic import ValidationError
from support.plans import as_run, open_plan

from aspect_ci.ci.handoff import load_plan, save_plan
from aspect_ci.pipeline.forecast import forecast
from aspect_ci.pipeline.prompt_files import prompt_files
from aspect_ci.records.model import ModelSpec

CODE = {"shop/__init__.py", "shop/cart.py", "tests/test_cart.py"}
AGENTS = [
    {"agent": "claude-code", "model": "claude-sonnet-5-6", "name": "claude"},
    {"agent": "codex", "model": "gpt-6.2-sol", "name": "codex"},
    {"agent": "aider", "model": "anthropic:claude-sonnet-5-6", "name": "aider"},
]


def workspaces(shop, **selection):
    """Every file but the code, by agent and arm; and the plan."""
    with open_plan(shop.root / "aspect-ci.yaml", **selection) as plan:
        found = {}
        for request in plan.requests:
            placement, tree = plan.briefs[request.cell].placement, plan.suite.repos[0].tree
            kept = tree.blobs.keys() - placement.removed
            assert kept >= CODE
            files = {path: (tree.path / path).read_text() for path in kept - CODE}
            found[request.cell.model, request.cell.arm] = files | placement.files
        return found, plan


def test_an_arm_has_its_own_files_under_the_agents_name_and_no_others(shop):
    kb = {
        "AGENTS.md": "Read @docs/style.md, @package.json and `@docs/quoted.md`.\n",
        "shop/AGENTS.md": "Nested.\n",
        "docs/style.md": "Also @deep/more.md\n",
        "docs/deep/more.md": "Deep.\n",
    }
    plain = {"package.json": "{}", "docs/quoted.md": "Quoted.", "tests/data/AGENTS.md": "Data."}
    unlisted = {".claude/rules/a.md": "See @../../docs/rule.md", "docs/rule.md": "Rule."}
    (shop.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (shop.root / "guide.md").symlink_to("docs/style.md")
    shop.configure(
        models=AGENTS, repo={"kb": ["AGENTS.md", "shop/AGENTS.md"]}, arms={"terse": {"kb": "t.md"}}
    )
    shop.commit(kb | plain | unlisted | {"t.md": "Terse.\n"})

    found, plan = workspaces(shop)

    linked = {"CLAUDE.md": kb["AGENTS.md"], "guide.md": kb["docs/style.md"]}
    for name, own in (("claude", "CLAUDE.md"), ("codex", "AGENTS.md"), ("aider", "CONVENTIONS.md")):
        assert found[name, "baseline"] == plain
        assert found[name, "terse"] == plain | {"t.md": "Terse.\n", own: "Terse.\n"}
    assert found["codex", "kb"] == plain | kb | linked
    assert found["claude", "kb"] == plain | kb | linked | {"shop/CLAUDE.md": "Nested.\n"}
    assert any(".claude/rules/a.md" in note for note in plan.suite.notes)


def test_a_pull_request_that_changes_only_an_import_is_compared(shop, tmp_path):
    shop.configure(models=[AGENTS[0], "anthropic:claude-sonnet-5-6"])
    base = shop.commit({"AGENTS.md": "@a.md\n", "a.md": "Old.\n", "b.md": "Unused.\n"})
    shop.commit({"a.md": "New. @b.md @c.md\n", "b.md": "Used.\n", "c.md": "Added.\n"})

    found, _ = workspaces(shop, base=base, models=("claude",))

    top = {"AGENTS.md": "@a.md\n", "CLAUDE.md": "@a.md\n"}
    assert found["claude", "base"] == top | {"a.md": "Old.\n", "b.md": "Unused.\n"}
    assert found["claude", "head"] == top | {
        "a.md": "New. @b.md @c.md\n",
        "b.md": "Used.\n",
        "c.md": "Added.\n",
    }
    with open_plan(shop.root / "aspect-ci.yaml", base=base) as plan:
        assert as_run(shop.root, base=base).suite.notes == ()
        files, count = prompt_files(plan, [])
        assert count == 4 and files["shop/discount/base.claude/workspace/a.md"] == "Old.\n"
        assert "Apply the discount" in files["shop/discount/head.claude/request.md"]
        assert "claude decides how many calls" in forecast(plan)


def test_a_kb_from_outside_the_tree_is_joined_and_can_be_carried(shop):
    shop.write({f"app/{path}": (shop.root / path).read_text() for path in CODE})
    shop.configure(models=AGENTS[1:], repo={"source": "app", "kb": ["AGENTS.md", "generated"]})
    shop.commit()

    with open_plan(shop.root / "aspect-ci.yaml") as plan:
        _, codex, _, aider = (plan.briefs[request.cell] for request in plan.requests)
        assert list(codex.placement.files) == ["AGENTS.md"]
        text = codex.placement.files["AGENTS.md"]
        assert text.startswith("Discounts are fractions of one.\n\n") and "can_edit" in text
        assert aider.arguments[-2:] == ("--read=CONVENTIONS.md", "--file=shop/cart.py")

        folder = plan.suite.repos[0].tree.path.parent.parent
        save_plan(plan, folder)
        shop.root.rename(shop.folder / "gone")
        assert load_plan(folder, shop.folder / "other").briefs[plan.requests[1].cell] == codex


def test_stored_answers_go_by_all_that_decides_them(shop):
    entry = {"agent": "command", "command": ["sh", "tool.sh"], "model": "gpt-6-luna"}
    shop.configure(models=[entry])
    shop.commit()
    shop.write({"tool.sh": "true"})

    def briefs(**settings):
        shop.configure(models=[entry | settings])
        with open_plan(shop.root / "aspect-ci.yaml") as plan:
            return [request.brief for request in plan.requests]

    seen = [briefs()]
    assert briefs(name="other", concurrency=9) == seen[0]
    seen += [briefs(turns=5), briefs(timeout=5), briefs(args=["-x"]), briefs(packages=["npm:a@1"])]
    for files in ({"tool.sh": "false"}, {"shop/__init__.py": "VERSION = 2\n"}):
        shop.write(files)
        seen.append(briefs())
    assert len({brief for both in seen for brief in both}) == 2 * len(seen)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"agent": "command", "model": "gpt-6-luna"}, "give both `agent: command` and `command`"),
        ({"agent": "codex", "model": "anthropic:claude-sonnet-5-6"}, "does not speak"),
        ({"agent": "aider", "model": "llama"}, "provider"),
        ({"agent": "aider", "model": "gpt-6-luna", "packages": ["--index=x"]}, "packages"),
        ({"provider": "openai", "model": "gpt-6-luna", "timeout": 5}, "`timeout` is for agents"),
    ],
)
def test_a_wrong_entry_is_explained(entry, message):
    with pytest.raises(ValidationError, match=message):
        ModelSpec.model_validate(entry)


def test_arms_with_the_same_kb_get_the_same_workspace_whatever_their_names(shop):
    kb = ["shop/AGENTS.md", "docs/style.md"]
    shop.configure(models=AGENTS[:1], repo={"kb": kb}, arms={"twin": {"kb": kb}})
    shop.commit(dict.fromkeys(kb, "Be kind.\n"))

    found, _ = workspaces(shop, arms=("baseline", "kb", "twin", "aspect"))

    assert found["claude", "kb"] == found["claude", "twin"] == found["claude", "aspect"]
    assert "CLAUDE.md" not in found["claude", "kb"]
