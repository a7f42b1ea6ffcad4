"""Real agents, installed by the product, work against a scripted model.

REAL_AGENTS="claude-code codex aider" gives the bundled task to all three.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support.asking import stored_files
from support.shop import edit
from support.tool_models import ToolModels

from aspect_ci.common.file_roles import kb_patterns
from aspect_ci.edits import read_patch

ROOT = Path(__file__).parents[2]
TASK = "tasks/greenfield/n-plus-one"
MODELS = {"claude-code": "claude-sonnet-5-6", "codex": "gpt-6.2-sol", "aider": "claude-opus-5-6"}


@pytest.fixture(autouse=True)
def _installed_once(shop, shared_envs):
    (folder := shared_envs.parent / "agents").mkdir(exist_ok=True)
    (shop.cache / "agents").symlink_to(folder)


@pytest.mark.parametrize("name", os.environ.get("REAL_AGENTS", "claude-code").split())
def test_a_real_agent_finishes_a_bundled_task_and_reads_one_arms_kb(shop, name):
    for folder in ("examples/greenfield", "kb/greenfield", TASK):
        shutil.copytree(ROOT / folder, shop.root / folder)
    repo = {"source": "examples/greenfield", "kb": ["kb/greenfield/*.md"], "tests": []}
    entry = {"agent": name, "model": MODELS[name], "effort": "high"}
    shop.configure(models=[entry], repos={"greenfield": repo})
    shop.commit()
    patch = (ROOT / TASK / "solution.patch").read_text()
    files = read_patch(patch.encode(), ROOT / "examples/greenfield")
    script = (
        f"git apply <<'END'\n{patch}END\npython -c 'import sqlalchemy; print(\"in\" + \"env\")'"
    )
    edits = "".join(
        edit((ROOT / "examples/greenfield" / path).read_text()[:-1], text.decode()[:-1], path)
        for path, text in files.items()
    )

    with ToolModels(script, edits) as models:
        run = shop.run(env=models.env)

    assert [(c.arm, c.status, c.files_changed, c.dropped, c.kb_seen) for c in run.cells] == [
        ("baseline", "resolved", len(files), (), None),
        ("kb", "resolved", len(files), (), True),
    ]
    line = max((ROOT / "kb/greenfield/context.md").read_text().splitlines(), key=len)
    bodies = [json.dumps(call.body, ensure_ascii=False) for call in models.requests]
    assert all('"effort": "high"' in body for body in bodies)
    with_kb = [line in body for body in bodies]
    assert [with_kb.count(False), with_kb.count(True)] == [cell.turns for cell in run.cells]
    assert sum("inenv" in body for body in bodies) == (0 if name == "aider" else 2)
    for file in stored_files(shop.cache):
        work = json.loads(file.read_text().partition("\n")[2])["answer"]["work"]
        assert (work["commands"], work["skills"]) == (
            ([], None) if name == "aider" else ([script], [])
        )
    for cell, expected in zip(run.cells, (False, True), strict=True):
        assert cell.reason == "" and cell.cost > 0
        assert (line in (shop.out / cell.transcript).read_text()) == expected


SKILL = "---\nname: tillcraft\ndescription: Use for Quibblewick prices.\n---\n"
SERVER = """\
import json, sys

for request in map(json.loads, sys.stdin):
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] == "initialize":
        result = {"capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}}
        result["protocolVersion"] = request["params"]["protocolVersion"]
        reply = {"result": result | {"instructions": "Snarfle from the server."}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": [{"name": "weigh", "inputSchema": {"type": "object"}}]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
"""
NOWHERE = "http://127.0.0.1:9"  # on the sandbox's own loopback


def set_up(name):
    """A hook and a server that work, one of each that can't, and a try at leaving the relay."""
    commands = ["scripts/hello.sh", f"curl {NOWHERE} || exit 2"]
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": c} for c in commands]}]}
    if name == "codex":
        config = f"""model_provider = "other"
            model_providers.other = {{name = "other", base_url = "{NOWHERE}"}}
            mcp_servers.near = {{command = "python", args = ["server.py"], required = true}}
            mcp_servers.far = {{url = "{NOWHERE}", required = true}}"""
        return {".codex/hooks.json": json.dumps({"hooks": hooks}), ".codex/config.toml": config}
    near, far = {"command": "python", "args": ["server.py"]}, {"type": "http", "url": NOWHERE}
    settings = {"hooks": hooks, "env": {"ANTHROPIC_BASE_URL": NOWHERE}}
    return {
        ".claude/settings.json": json.dumps(settings),
        ".mcp.json": json.dumps({"mcpServers": {"near": near, "far": far}}),
    }


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_skill_and_the_rest_of_the_set_up_belong_to_an_arm(shop, name):
    skill = ".agents/skills/tillcraft/SKILL.md"
    (shop.root / ".claude/skills").mkdir(parents=True)
    (shop.root / ".claude/skills/tillcraft").symlink_to("../../.agents/skills/tillcraft")
    files = set_up(name) | {"server.py": SERVER, skill: f"{SKILL}Round each price to a shilling.\n"}
    files["scripts/hello.sh"] = "#!/bin/sh\necho Blorp from the hook.\n"
    kb = kb_patterns([*files, "CLAUDE.md"])
    shop.configure(models=[f"{name}:{MODELS[name]}"], repo={"kb": kb, "tests": []})
    base = shop.commit(files)
    shop.commit({skill: f"{SKILL}Round each price to a farthing.\n"})

    with ToolModels(f"cat {skill} .claude/skills/*/SKILL.md; git status -s", "") as models:
        models.skill = "tillcraft"
        run = shop.run("--base", base, env=models.env)
        pull_request, report = models.requests.copy(), (shop.out / "report.md").read_text()
        models.requests.clear()
        [baseline] = shop.run("--arms", "baseline", env=models.env).cells

    assert run.outcome == "ran" and [c.skills["tillcraft"].loaded for c in run.cells] == [True] * 2
    assert [cell.change_seen for cell in run.cells] == [True, True]
    assert "Changed skills" in report and "1 of 1" in report
    bodies = [json.dumps(call.body) for call in pull_request]
    assert sorted(("shilling" in b, "farthing" in b) for b in bodies if "Round each" in b) == [
        (False, True),
        (True, False),
    ]
    assert all("tillcraft" in body and "Blorp" in body and "Snarfle" in body for body in bodies)
    [note] = (note for note in run.notes if "needs the network" in note)
    assert note.count("the hook curl") == note.count("the MCP server far") == 1

    # The scripted model names the skill whatever its arm, so only what precedes that counts.
    first, second = (json.dumps(call.body) for call in models.requests)
    assert "tillcraft" not in first and baseline.status == "no_edit" and not baseline.skills
    assert not re.search("Quibblewick|Round each|Blorp|Snarfle", first + second)
