import pytest

from aspect_ci.common.file_roles import (
    agent_file,
    is_agent_code,
    is_agent_pattern,
    is_test_file,
    is_test_module,
    kb_patterns,
)

MODULES = """
tests/test_a.py pkg/test_a.py pkg/a_test.py shop/tests.py web/a.test.tsx web/a.spec.mjs
web/__tests__/a.js pkg/a_test.go spec/a_spec.rb core/src/test/java/CartTest.java
Shop.Tests/CartTests.cs tests/cli.rs
"""
SUPPORT = """
conftest.py pkg/conftest.py tests/__init__.py backend/app/tests/utils/user.py test/helpers.py
tests/data/a.json web/__snapshots__/a.test.js.snap web/__mocks__/fs.js pkg/testdata/in.txt
testing/util.py packages/a/test/helper.js Tests/helper.py integration_tests/db.py
app/tests_e2e/helpers.py
"""
SOURCE = """
src/click/testing.py django/test/client.py src/jinja2/tests.py numpy/testing/utils.py
pkg/contest.py pkg/latest.py contests/views.py src/main/java/SpeedTest.java src/lib.rs
app/fixtures/initial.json web/latest.js docs/testing.md pytest.py
"""


@pytest.mark.parametrize(
    ("path", "module", "file"),
    [(path, True, True) for path in MODULES.split()]
    + [(path, False, True) for path in SUPPORT.split()]
    + [(path, False, False) for path in SOURCE.split()],
)
def test_kinds_of_path(path, module, file):
    assert (is_test_module(path), is_test_file(path)) == (module, file)


@pytest.mark.parametrize(
    ("path", "kind", "code"),
    [
        ("AGENTS.md", "instructions", False),
        ("tests/e2e/AGENTS.md", "instructions", False),
        (".claude/CLAUDE.md", "instructions", False),
        (".clinerules/style.md", "rule", False),
        ("web/.cursor/rules/a/b.mdc", "rule", False),
        (".claude/skills/db/SKILL.md", "skill", False),
        (".claude/skills/db/AGENTS.md", "skill", False),
        (".agents/skills/db/tests/data/run.py", "skill", True),
        (".claude/agents/review.md", "subagent", False),
        (".claude/hooks/README.md", "hook", True),
        (".claude/settings.local.json", "settings", True),
        (".codex/config.toml", "settings", True),
        (".mcp.json", "mcp", True),
        ("tests/data/AGENTS.md", None, False),
        ("web/node_modules/x/CLAUDE.md", None, False),
        ("docs/agents.md", None, False),
        ("SUBAGENTS.md", None, False),
        (".github/workflows/ci.yml", None, False),
    ],
)
def test_files_that_instruct_agents(path, kind, code):
    entry = agent_file(path)
    assert (entry and entry.kind, is_agent_code(path)) == (kind, code)


def test_kb_patterns_cover_each_tool_in_use():
    paths = ["api/AGENTS.md", "Claude.md", "web/.kiro/steering/a.md", "tests/data/GEMINI.md"]
    own, *patterns = kb_patterns(paths)
    assert own == "Claude.md"
    assert patterns == ["**/AGENTS.md", ".agents/skills/**", "**/.kiro/steering/**"]
    assert all(map(is_agent_pattern, patterns))
    assert kb_patterns(["README.md"]) == []
