"""Skills, hooks, settings and MCP servers are part of an arm, for the agents that read them."""

import json

import pytest
from support.plans import as_run, open_plan
from support.tool_models import Uses

from aspect_ci.agents.sandbox_settings import SandboxSettings
from aspect_ci.agents.skills import loaded, skills_in
from aspect_ci.common.file_roles import kb_patterns

CLAUDE, CODEX, PLAIN = "claude-code:claude-sonnet-5-6", "codex:gpt-6.2-sol", "openai:gpt-6.2-sol"
SKILL = ".claude/skills/money/SKILL.md"
SETTINGS = ".claude/settings.json"
KB = kb_patterns(["AGENTS.md", "CLAUDE.md", ".codex/config.toml"])
ONE_CALL = """\
import json, os, sys, urllib.request

body = {"messages": [{"role": "user", "content": sys.stdin.read()}], "tools": [{"name": "Bash"}]}
urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(body).encode())
"""


def with_hook(command, **settings):
    hook = {"type": "command", "command": command}
    return json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}, **settings})


def workspaces(shop, **selection):
    """The paths and placed texts that each agent finds, by agent and arm; and the notes."""
    with open_plan(shop.root / "aspect-ci.yaml", **selection) as plan:
        found = {}
        for request in plan.requests:
            placement, tree = plan.briefs.placement(request.cell), plan.suite.repos[0].tree
            kept = dict.fromkeys(tree.blobs.keys() - placement.removed)
            found[request.model.agent, request.cell.arm] = kept | placement.files
        return found, " ".join(plan.suite.notes)


def test_each_agent_gets_what_it_reads_and_the_baseline_gets_nothing(shop):
    shop.configure(models=[CLAUDE, CODEX], repo={"kb": KB})
    (shop.root / ".agents").mkdir()
    (shop.root / ".agents/skills").symlink_to("../skills")
    claude = {SKILL: "Cents.", ".claude/skills/money/chart.png": b"\0", SETTINGS: "{}"}
    claude |= {".claude/agents/a.md": "A.", ".claude/commands/c.md": "C.", ".mcp.json": "{}"}
    codex = {"skills/tax/SKILL.md": "Tax.", ".codex/config.toml": ""}
    shop.commit(claude | codex | {".cursor/commands/x.md": "Unlisted."})

    found, notes = workspaces(shop)

    bare = found["codex", "baseline"].keys()
    assert found["claude-code", "baseline"].keys() == bare
    assert not [path for path in bare if path.startswith(".") or "skill" in path]
    assert found["claude-code", "kb"].keys() - bare == {*claude, "AGENTS.md", "CLAUDE.md"}
    assert found["codex", "kb"].keys() - bare == {
        *codex,
        "AGENTS.md",
        ".agents/skills/tax/SKILL.md",
    }
    assert notes.startswith("No arm's agent was given .cursor/commands/x.md:")


def test_a_model_that_cannot_load_a_skill_says_so_instead_of_running(shop):
    shop.configure(models=[PLAIN, CODEX], repo={"kb": KB})
    base = shop.commit({SKILL: "Cents."})
    shop.commit({SKILL: "Pence."})

    plan = as_run(shop.root, base=base)
    assert not plan.requests
    assert f"{PLAIN} can't measure {SKILL}, which only an agent loads" in plan.suite.notes[0]
    assert f"{CODEX} can't measure {SKILL}, which it does not read" in plan.suite.notes[1]
    assert "Pence" not in as_run(shop.root).requests[1].prompt.text

    shop.configure(models=[PLAIN, CODEX, CLAUDE])
    assert {request.cell.model for request in as_run(shop.root, base=base).requests} == {CLAUDE}

    base = shop.commit({"AGENTS.md": "See .claude/skills for how to count.\n"})
    shop.commit({SKILL: "Shillings."})
    assert workspaces(shop, base=base)[0]["codex", "head"][SKILL] == "Shillings."


def test_the_report_says_where_a_changed_skill_was_loaded(shop, models, agent):
    rule = {"id": "money", "says": "Load the skill.", "skill": "money", "paths": ["shop/cart.py"]}
    shop.task("other", files=["shop/__init__.py"], touches={"paths": ["shop/__init__.py"]})
    shop.write({"tasks/shop/rules.yaml": json.dumps([rule]), "agent.py": ONE_CALL})
    entry = agent | {"command": ["python", "agent.py"]}
    shop.configure(models=[entry], reader=False, repo={"kb": KB, "tests": []})
    base = shop.commit()
    shop.commit({SKILL: "Cents."})
    load = Uses(json.dumps({"skill": "money"}), tool="Skill")
    models.reply = lambda prompt: load if "(discount)" in prompt else "No need."

    run = shop.run("--base", base, env=models.env)

    assert {
        (c.task, c.arm): (u.wanted, u.loaded) for c in run.cells for u in c.skills.values()
    } == {
        ("discount", "head"): (True, True),
        ("other", "head"): (False, False),
    }
    assert (
        "| `money` | `shell` | `head` | 1 of 1 | 0 of 1 |" in (shop.out / "report.md").read_text()
    )


def test_a_hooks_script_goes_with_it_and_no_code_comes_from_a_fork(shop):
    shop.configure(models=[CLAUDE], repo={"kb": KB})
    hook = with_hook('python "$CLAUDE_PROJECT_DIR"/tools/check.py')
    own = {SETTINGS: hook, "tools/check.py": "old", SKILL: "Cents.", ".mcp.json": "{}"}
    base = shop.commit(own)
    shop.commit({"tools/check.py": "new"})
    found, _ = workspaces(shop, base=base)
    assert [found["claude-code", arm]["tools/check.py"] for arm in ("base", "head")] == [
        "old",
        "new",
    ]

    code = {
        SETTINGS: with_hook("true"),
        ".mcp.json": None,
        ".claude/skills/money/run.sh": "true",
        ".claude/commands/a.md": "Status: !`true`",
        ".claude/agents/b.md": "---\nhooks: {}\n---\n",
    }
    only_code = shop.commit(code)
    head = shop.commit({SKILL: "Pence."})
    shop.git("checkout", "-q", base)

    found, notes = workspaces(shop, base=base, head=head)
    assert found["claude-code", "head"] == found["claude-code", "base"] | {SKILL: "Pence."}
    assert "not taken from a fork" in notes and all(path in notes for path in code)
    unchanged = as_run(shop.root, base=base, head=only_code)
    assert not unchanged.requests and SETTINGS in unchanged.suite.notes[0]


def test_an_unchanged_result_names_instructions_outside_the_kb(shop):
    base = shop.commit({"AGENTS.md": "@docs/CONVENTIONS.md", "GEMINI.md": "Same.\n", SKILL: "Old."})
    shop.commit({SKILL: None, "GEMINI.md": "Same.\r\n", "tests/data/AGENTS.md": "Data."})
    shop.write({"shop/AGENTS.md": "Not yet committed.", "tasks/shop/discount/AGENTS.md": "Task."})

    run = shop.run("--base", base)

    assert run.outcome == "unchanged" and run.notes[0].endswith(f": {SKILL}, shop/AGENTS.md.")


@pytest.mark.parametrize(
    "command, left_out",
    [
        ("ruff format . && npx prettier --write .", ""),
        ("jq -r .command | grep -q 'git push' && exit 2", ""),
        ("./guard.sh", ""),
        ("npx -y @scope/tool@latest", "the hook npx (it needs the network)"),
        ("ruff . && curl -H 'token: secret' x", "the hook ruff (it needs the network)"),
        ("bash $CLAUDE_PROJECT_DIR/start.sh", "the hook start.sh (it needs the network)"),
        ("node new.js", "the hook node (some tasks start before new.js was written)"),
    ],
)
def test_what_cannot_work_in_the_sandbox_is_left_out(command, left_out):
    files = {"package.json": '{"prettier": "3"}', "start.sh": "set -e\n  npm install\n"}
    files["guard.sh"] = "# no curl here\ngrep -E 'npm install|git push' && exit 2\n"
    settings = SandboxSettings(lambda path: files.get(path, ""), {"new.js"}.__contains__)
    fitted = settings.fit({SETTINGS: with_hook(command)})
    assert "".join(fitted.left_out) == left_out and bool(fitted.files) == bool(left_out)
    assert command not in fitted.files.get(SETTINGS, "")


def test_no_setting_chooses_the_provider_and_a_broken_file_is_left_as_it_is():
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "https_proxy": "x", "ANTHROPIC_MODEL": "x", "TZ": "UTC"}
    files = {SETTINGS: json.dumps({"env": env, "apiKeyHelper": "x"}), ".mcp.json": "{,"}
    files[".claude/settings.local.json"] = '{"hooks": {"Stop": [1, {"hooks": [null]}]}, "env": []}'
    fitted = SandboxSettings(lambda path: "", lambda path: False).fit(files)
    assert {p: json.loads(t) for p, t in fitted.files.items()} == {SETTINGS: {"env": {"TZ": "UTC"}}}


def test_a_skill_is_loaded_under_either_name_and_only_if_it_is_there():
    skills = skills_in({SKILL: "---\nname: 'cash'\n---\n", ".claude/commands/git/tidy.md": ""})
    assert loaded(["cash", "absent", "git:tidy"], skills) == ("money", "cash", "git:tidy")
