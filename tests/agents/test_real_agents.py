"""Real agents, installed by the product, do a bundled task against a scripted model.

REAL_AGENTS="claude-code codex aider" runs all three.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.asking import stored_files
from support.shop import edit
from support.tool_models import ToolModels

from aspect_ci.edits import read_patch

ROOT = Path(__file__).parents[2]
TASK = "tasks/greenfield/n-plus-one"
MODELS = {"claude-code": "claude-sonnet-5-6", "codex": "gpt-6.2-sol", "aider": "claude-opus-5-6"}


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
