"""architecture.md: how to build, test and lint, from the repo's own configuration."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.config_files import ConfigFiles, strings, table
from aspect_ci.kb.facts import Name
from aspect_ci.kb.languages.syntax import declaration
from aspect_ci.kb.pages import Bullet, Section, code, listing, prose
from aspect_ci.kb.scripts import CHECKS, ci_checks, commit_hooks, find_scripts, node_package_manager

_CREDENTIAL = re.compile(r"(?i)((secret|token|key|passw)\w*[= ])[^\s$-]\S*")
_SHORT_STEP = 40  # characters; a script that does no more is spelled out, whatever it is for
_PYTHON_LOCKS = {"uv.lock": "uv", "poetry.lock": "Poetry", "pdm.lock": "PDM"}
_PYTEST = (
    "addopts testpaths python_files filterwarnings asyncio_mode xfail_strict DJANGO_SETTINGS_MODULE"
)
_RUFF = "line-length target-version lint.select lint.extend-select select format.quote-style"
_MYPY = "strict disallow_untyped_defs files"
_PRETTIER = "printWidth semi singleQuote useTabs"
# Tool, file, the table in it, and the settings that change what a contributor has to write.
_SETTINGS = (
    ("pytest", "pyproject.toml", "tool.pytest.ini_options", _PYTEST),
    ("pytest", "pyproject.toml", "tool.pytest", _PYTEST),
    ("pytest", "pytest.ini", "pytest", _PYTEST),
    ("pytest", "tox.ini", "pytest", _PYTEST),
    ("pytest", "setup.cfg", "tool:pytest", _PYTEST),
    ("coverage", "pyproject.toml", "tool.coverage.report", "fail_under"),
    ("Ruff", "pyproject.toml", "tool.ruff", _RUFF),
    ("Ruff", "ruff.toml", "", _RUFF),
    ("Ruff", ".ruff.toml", "", _RUFF),
    ("Black", "pyproject.toml", "tool.black", "line-length skip-string-normalization"),
    ("Flake8", ".flake8", "flake8", "max-line-length"),
    ("Flake8", "setup.cfg", "flake8", "max-line-length"),
    ("mypy", "pyproject.toml", "tool.mypy", _MYPY),
    ("mypy", "mypy.ini", "mypy", _MYPY),
    ("mypy", "setup.cfg", "mypy", _MYPY),
    ("Pyright", "pyproject.toml", "tool.pyright", "typeCheckingMode"),
    ("Prettier", ".prettierrc.json", "", _PRETTIER),
    ("Prettier", ".prettierrc", "", _PRETTIER),
    ("Prettier", "package.json", "prettier", _PRETTIER),
    (
        "TypeScript",
        "tsconfig.json",
        "compilerOptions",
        "strict noUncheckedIndexedAccess verbatimModuleSyntax isolatedDeclarations "
        "erasableSyntaxOnly allowImportingTsExtensions",
    ),
)


def section(codebase: Codebase, config: ConfigFiles) -> Section:
    kinds = (_manifests(config), _scripts(codebase, config), _checks(config), _settings(config))
    bullets = [
        # The root's configuration comes before that of the packages below it.
        Bullet(f"- {text}", rank - 5 * path.count("/"), (posixpath.dirname(path), str(order)))
        for order, lines in enumerate(kinds)
        for path, rank, text in lines
    ]
    return Section("Build, test and lint", "", 9, bullets)


def _command(line: str) -> str:
    return code(declaration("", _CREDENTIAL.sub(r"\1…", line), 110))


def _manifests(config: ConfigFiles) -> Iterator[tuple[str, int, str]]:
    for path in config.named("pyproject.toml"):
        poetry = table(config.get(path, "tool", "poetry"))
        project = poetry | table(config.get(path, "project"))
        python = project.get("requires-python", table(poetry.get("dependencies")).get("python"))
        facts = [f"Python {code(version)}" for version in strings(python)]
        for lock in config.named(*_PYTHON_LOCKS):
            if posixpath.dirname(lock) == posixpath.dirname(path):
                facts.append(f"managed with {_PYTHON_LOCKS[posixpath.basename(lock).lower()]}")
        needs = project.get("dependencies")
        if project and not project.get("dynamic") and (not needs or [*table(needs)] == ["python"]):
            facts.append("no runtime dependencies")
        yield from _manifest(path, project, facts)
    for path in config.named("package.json"):
        package = table(config.get(path))
        facts = [f"Node {code(v)}" for v in strings(config.get(path, "engines", "node"))]
        facts += ["ES modules"] if package.get("type") == "module" else []
        facts.append(f"managed with {prose(node_package_manager(config, path))}")
        if needs := sorted(table(package.get("dependencies"))):
            facts += [f"depends on {listing(needs, 6)}"] if len(needs) <= 6 else []
        if table(package.get("peerDependencies")):
            facts.append("has `peerDependencies`")
        elif not needs and package.keys() & {"exports", "main"} and not package.get("private"):
            facts.append("no runtime dependencies")
        yield from _manifest(path, package, facts)
    for path in config.named(".gitmodules"):
        if modules := re.findall(r"(?m)^\s*path *= *(.+)", config.text(path)):
            yield path, 8, f"Git submodules, which a plain clone lacks: {listing(modules, 5)}"


def _manifest(
    path: str, package: dict[str, object], facts: list[str]
) -> Iterator[tuple[str, int, str]]:
    name = "".join(map(code, strings(package.get("name"))))
    about = prose(declaration("", "".join(strings(package.get("description"))), 160)).rstrip(".")
    if facts or about:
        title = f"{name} ({code(path)})" if name else code(path)
        yield path, 9, f"{title}: " + "; ".join(filter(None, [about, *facts]))


def _scripts(codebase: Codebase, config: ConfigFiles) -> Iterator[tuple[str, int, str]]:
    others = defaultdict(list)
    for path, command, steps, abridged in find_scripts(codebase, config):
        name = command.rpartition(" ")[2]
        if steps and CHECKS.search(name):
            text = f"{code(command)}{_inside(path)} runs {_commands(steps, 5)}"
            yield path, 4 if re.search("[:_-]", name) else 8, text
        elif len(steps) == 1 and len(steps[0]) <= _SHORT_STEP and not abridged:
            yield path, 1, f"{code(command)}{_inside(path)} runs {_command(steps[0])}"
        elif steps or not CHECKS.search(command):
            others[path].append(command)
        else:
            yield path, 8, code(command) + _inside(path)
    for path, commands in others.items():
        yield path, 1, f"Also{_inside(path)}: {listing(commands, 6)}"


def _inside(path: str) -> str:
    return f" in {code(posixpath.dirname(path) + '/')}" if "/" in path else ""


def _commands(lines: list[str], most: int) -> str:
    more = f" and {len(lines) - most} more" if len(lines) > most else ""
    return ", ".join(map(_command, lines[:most])) + more


def _checks(config: ConfigFiles) -> Iterator[tuple[str, int, str]]:
    for path, lines in ci_checks(config):
        main = re.search(r"\b(ci|tests?|lint|main|checks?)\b", posixpath.basename(path))
        yield "", 7 if main else 2, f"CI ({code(path)}) runs {_commands(lines, 7)}"
    if hooks := commit_hooks(config):
        yield "", 6, f"pre-commit runs {listing(list(dict.fromkeys(hooks)), 12)}"


def _settings(config: ConfigFiles) -> Iterator[tuple[str, int, str]]:
    for tool, name, section_name, keys in _SETTINGS:
        for path in config.named(name):
            within = section_name.split(".") if section_name else []
            found = []
            for key in keys.split():
                value = config.get(path, *within, *key.split("."))
                value = config.get(path, *within, key.lower()) if value is None else value
                value = value.dotted if isinstance(value, Name) else value
                if words := " ".join(strings(value)).split():
                    found.append(f"{key} = {' '.join(words)}")
            if found:
                yield path, 5, f"{tool} ({code(path)}): {_commands(found, 6)}"
