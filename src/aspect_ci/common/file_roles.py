"""What a file is for, by its POSIX path from the repo's root: a test, prose, or an agent's."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

_MODULE = re.compile(
    r"""
    (test_.*|.*_test|tests)\.py
    | .*[._-](test|spec)\.[cm]?[jt]sx? | .*\.(e2e-spec|cy)\.[cm]?[jt]sx? | test\.[cm]?js
    | .*_test\.(go|rb|exs|dart|c|cc|cpp) | .*_spec\.rb | test_.*\.rb
    """,
    re.VERBOSE | re.DOTALL,
)
_SCRIPT = re.compile(r".*\.[cm]?[jt]sx?", re.DOTALL)
# `SpeedTest.java` may be source, so these names count only inside a tests folder.
_MODULE_IN_FOLDER = re.compile(
    r"(Test[A-Z_].*|.*(Tests?|TestCase|IT|Spec))\.(java|kt|scala|groovy|cs|fs|php|swift)"
    r"|.*\.(rs|bats)",
    re.DOTALL,
)
_SUPPORT = re.compile(r"conftest\.py|setupTests\.[jt]sx?|.*\.(snap|ambr)", re.DOTALL)
_LEVEL = "(unit|integration|functional|e2e|acceptance)"
_FOLDER = re.compile(
    rf"{_LEVEL}?[_-]?tests|tests[_-]{_LEVEL}|.+\.(unit|integration)?tests"
    r"|__(tests?|mocks|snapshots|fixtures)__|test[_-]?data",
    re.IGNORECASE,
)
# Libraries also use these names for code that they ship, as in `django/test/client.py`.
_TOP_FOLDERS = frozenset({"test", "testing", "spec", "e2e", "cypress"})
_TEST_CODE = re.compile(
    rb"^[ \t]*((async +)?def +test|class +(Test|\w+\(.*Test)|(import|from) +(pytest|unittest)\b"
    rb"|from +\S*test\S* +import +\*|(await +)?(it|test|describe|suite|RSpec|Deno|QUnit)\b[.( ]"
    rb"|func +(Test|Example|Benchmark|Fuzz)|TEST\w*\()",
    re.MULTILINE,
)
_CODE = re.compile(
    r".*\.(pyi?|pyx|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|groovy|cs|fs|rb|php|swift|dart|exs?"
    r"|c|h|cc|cpp|hpp|lua|pl|sh)",
    re.DOTALL,
)
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(py|cfg)|tox\.ini|noxfile\.py|MANIFEST\.in|.*requirements.*\.(txt|in)"
    r"|Pipfile|package\.json|tsconfig.*\.json|go\.(mod|sum)|Cargo\.toml|pom\.xml|.*\.gradle(\.kts)?"
    r"|Makefile|.*[.-]lock(\.json|\.yaml|b)?|.*\.config\.[cm]?[jt]s",
    re.DOTALL,
)
_SAMPLE_DATA = re.compile(
    r"(^|/)_*(fixtures?|(test[_-]?)?data|snapshots?|mocks?|samples?|resources|cases)_*/", re.I
)
_VENDORED = re.compile(r"(^|/)(node_modules|site-packages|_?vendor|third[_-]party)/")
_PROSE = re.compile(
    r".*\.(md|mdx|mdc|markdown|rst|txt|adoc)|(readme|change(s|log)|history|news|release.?notes"
    r"|authors|contributors)",
    re.IGNORECASE | re.DOTALL,
)
_NOT_PROSE = re.compile(r"(.*/)?(CMakeLists|[^/]*(requirements|constraints)[^/]*)\.txt", re.DOTALL)

Kind = Literal["instructions", "rule", "skill", "subagent", "command", "hook", "settings", "mcp"]


class AgentFile(NamedTuple):
    """Files that instruct an agent. They count in any folder, as agents read nested ones too."""

    tool: str  # whose convention it is
    pattern: str  # a path, in which `*` is part of a name and a last `**` is a whole folder
    kind: Kind
    presets: tuple[str, ...] = ()  # the agents of ours that read it


_CLAUDE, _CODEX = ("claude-code",), ("codex",)
AGENT_FILES = (
    AgentFile("agents", "AGENTS.md", "instructions", (*_CODEX, *_CLAUDE, "command")),
    AgentFile("agents", ".agents/skills/**", "skill", _CODEX),
    AgentFile("claude", "CLAUDE.md", "instructions", _CLAUDE),
    AgentFile("claude", "CLAUDE.local.md", "instructions", _CLAUDE),
    AgentFile("claude", ".claude/rules/**", "rule", _CLAUDE),
    AgentFile("claude", ".claude/output-styles/**", "rule", _CLAUDE),
    AgentFile("claude", ".claude/skills/**", "skill", _CLAUDE),
    AgentFile("claude", ".claude/agents/**", "subagent", _CLAUDE),
    AgentFile("claude", ".claude/commands/**", "command", _CLAUDE),
    AgentFile("claude", ".claude/hooks/**", "hook", _CLAUDE),
    AgentFile("claude", ".claude/settings*.json", "settings", _CLAUDE),
    AgentFile("claude", ".mcp.json", "mcp", _CLAUDE),
    AgentFile("codex", "AGENTS.override.md", "instructions", _CODEX),
    AgentFile("codex", ".codex/skills/**", "skill", _CODEX),
    AgentFile("codex", ".codex/agents/**", "subagent", _CODEX),
    AgentFile("codex", ".codex/hooks.json", "hook", _CODEX),
    AgentFile("codex", ".codex/hooks/**", "hook", _CODEX),
    AgentFile("codex", ".codex/config.toml", "settings", _CODEX),
    AgentFile("codex", ".codex/rules/**", "settings", _CODEX),  # which commands it may run
    AgentFile("aider", ".aider.conf.yml", "settings", ("aider",)),
    AgentFile("aider", ".aider.model.*", "settings", ("aider",)),
    AgentFile("aider", ".aiderignore", "settings", ("aider",)),
    AgentFile("gemini", "GEMINI.md", "instructions"),
    AgentFile("gemini", ".gemini/skills/**", "skill"),
    AgentFile("gemini", ".gemini/commands/**", "command"),
    AgentFile("gemini", ".gemini/settings.json", "settings"),
    AgentFile("cursor", ".cursorrules", "instructions"),
    AgentFile("cursor", ".cursor/rules/**", "rule"),
    AgentFile("cursor", ".cursor/skills/**", "skill"),
    AgentFile("cursor", ".cursor/agents/**", "subagent"),
    AgentFile("cursor", ".cursor/commands/**", "command"),
    AgentFile("cursor", ".cursor/hooks.json", "hook"),
    AgentFile("cursor", ".cursor/mcp.json", "mcp"),
    AgentFile("copilot", ".github/copilot-instructions.md", "instructions"),
    AgentFile("copilot", ".github/instructions/**", "rule"),
    AgentFile("copilot", ".github/skills/**", "skill"),
    AgentFile("copilot", ".github/agents/**", "subagent"),
    AgentFile("copilot", ".github/prompts/**", "command"),
    AgentFile("windsurf", ".windsurfrules", "instructions"),
    AgentFile("windsurf", ".windsurf/rules/**", "rule"),
    AgentFile("windsurf", ".windsurf/workflows/**", "command"),
    AgentFile("cline", ".clinerules", "instructions"),
    AgentFile("cline", ".clinerules/**", "rule"),
    AgentFile("roo", ".roo/rules*/**", "rule"),
    AgentFile("kiro", ".kiro/steering/**", "rule"),
    AgentFile("junie", ".junie/guidelines.md", "instructions"),
)


def is_test_module(path: str) -> bool:
    """Whether a test runner collects this file under its usual settings."""
    *folders, name = path.split("/")
    if _MODULE.fullmatch(name):
        # Jinja's `tests.py` is source; a Django app's is not, but no name tells them apart.
        return name != "tests.py" or folders[:1] != ["src"]
    if "__tests__" in folders and _SCRIPT.fullmatch(name):
        return not name.endswith(".d.ts")
    return bool(_MODULE_IN_FOLDER.fullmatch(name)) and _in_test_folder(folders, name)


def is_test_file(path: str) -> bool:
    """Whether this is a test module, or a file that only tests use."""
    *folders, name = path.split("/")
    return is_test_module(path) or bool(_SUPPORT.fullmatch(name)) or _in_test_folder(folders, name)


def _in_test_folder(folders: list[str], name: str) -> bool:
    if any(map(_FOLDER.fullmatch, folders)):
        return True
    lower = [folder.lower() for folder in folders]
    if lower and lower[0] in _TOP_FOLDERS:
        return True
    return "test" in lower and not name.endswith((".py", ".pyi"))


def holds_tests(content: bytes) -> bool:
    """Tells a test module from source that only has such a name."""
    return bool(_TEST_CODE.search(content))


def is_code(path: str) -> bool:
    return bool(_CODE.fullmatch(path))


def is_manifest(path: str) -> bool:
    """Whether this says how a project is built, or what it depends on."""
    return bool(_MANIFEST.fullmatch(posixpath.basename(path)))


def is_sample_data(path: str) -> bool:
    """Whether it is in a folder such as `fixtures`. Source uses such folders too."""
    return bool(_SAMPLE_DATA.search(path))


def is_prose(path: str) -> bool:
    """Whether this is written for readers, as docs and changelogs are."""
    return bool(_PROSE.fullmatch(posixpath.basename(path))) and not _NOT_PROSE.fullmatch(path)


@cache
def _agent_paths() -> re.Pattern[str]:
    """Group N is the Nth of AGENT_FILES. The outermost wins: a skill may hold an AGENTS.md."""
    globs = (re.escape(entry.pattern) for entry in AGENT_FILES)
    groups = (glob.replace(r"\*\*", ".+").replace(r"\*", "[^/]*") for glob in globs)
    return re.compile(f"(?:[^/]+/)*?(?:({')|('.join(groups)}))", re.DOTALL)


def agent_file(path: str) -> AgentFile | None:
    """What this file is to an agent. One that is vendored, or is a test's data, is nothing."""
    found = _agent_paths().fullmatch(path)
    if not found or not found.lastindex:
        return None
    folder = path[: found.start(found.lastindex)]
    if _VENDORED.search(folder) or (is_sample_data(folder) and is_test_file(folder)):
        return None
    return AGENT_FILES[found.lastindex - 1]


def is_instructions(path: str) -> bool:
    """Whether agents load this text without being asked, so that a plain model is given it too."""
    entry = agent_file(path)
    return entry is not None and entry.kind in ("instructions", "rule")


def is_agent_code(path: str) -> bool:
    """Whether this runs or sets what runs: hooks, settings, MCP servers and a skill's scripts."""
    entry = agent_file(path)
    if entry is None or entry.kind in ("instructions", "rule"):
        return False
    return entry.kind in ("hook", "settings", "mcp") or not is_prose(path)


def is_agent_pattern(pattern: str) -> bool:
    """Whether `kb_patterns` writes this. It may match nothing yet, as it waits for new files."""
    return any(pattern.removeprefix("**/") == entry.pattern for entry in AGENT_FILES)


def kb_patterns(paths: Iterable[str]) -> list[str]:
    """`kb` for a repo: all the files of each tool that it uses, so that new ones count too."""
    mains = {entry.pattern.lower() for entry in AGENT_FILES if entry.kind == "instructions"}
    tools, nested, other_case = set(), set(), []
    for path in paths:
        if entry := agent_file(path):
            tools.add(entry.tool)
            if not path.startswith(entry.pattern.partition("*")[0]):
                nested.add(entry)
        elif path.lower() in mains:  # `Agents.md`, which agents read on macOS and Windows
            other_case.append(path)
    return sorted(other_case) + [
        entry.pattern if entry.pattern[0] == "." and entry not in nested else f"**/{entry.pattern}"
        for entry in AGENT_FILES
        if entry.tool in tools
    ]
