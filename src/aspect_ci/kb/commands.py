"""Finds a repo's command lines: declared programs, Click, Typer, Flask, argparse and Django."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from aspect_ci.kb.codebase import UNKNOWN, Codebase
from aspect_ci.kb.config_files import ConfigFiles, strings, table
from aspect_ci.kb.facts import Call, Name, Ref, Site, SourceFile, dotted

_DJANGO = re.compile(r"(^|/)management/commands/([^_/][^/]*)\.py$")
_LIBRARIES = ("click", "rich_click", "asyncclick", "typer", "flask.cli")
DEEPEST_GROUP = 8


class Command(NamedTuple):
    # The words that come before its name.
    parent: str
    name: str
    file: str
    handler: Ref | None = None


def declared_programs(config: ConfigFiles) -> Iterator[tuple[str, str, str]]:
    """Each program that a manifest installs: its name, what it runs, and the manifest."""
    for path in config.named("pyproject.toml", "package.json"):
        found = config.get(path, "bin")
        if isinstance(found, str):
            found = {name.rpartition("/")[2]: found for name in strings(config.get(path, "name"))}
        python = (config.get(path, *keys, "scripts") for keys in (["project"], ["tool", "poetry"]))
        for scripts in (found, *python):
            for name, target in table(scripts).items():
                yield from ((name, text, path) for text in strings(target))


def find_commands(codebase: Codebase, config: ConfigFiles) -> list[Command]:
    commands = list(_Groups(codebase, config).commands())
    for path, source in codebase.main.items():
        if (found := _DJANGO.search(path)) and "Command" in source.symbols:
            commands.append(Command("manage.py", found[2], path, Ref(path, "Command")))
        for site in source.sites:
            if site.call.verb == "add_parser" and isinstance(name := site.call.argument(0), str):
                commands.append(Command(UNKNOWN, name, path))
    return commands


class _Groups:
    """Commands hang on groups, which hang on each other."""

    def __init__(self, codebase: Codebase, config: ConfigFiles) -> None:
        self._codebase = codebase
        # Each command or group, with the group that holds it and its name there.
        self._parents: dict[Ref, tuple[Ref | str, str]] = {}
        self._programs: dict[Ref, str] = {}
        self._leaves: list[Ref] = []
        self._sources = [source for source in codebase.main.values() if source.sites]
        for program, target, _ in declared_programs(config):
            for source in self._sources[:1]:
                if ref := codebase.mentioned(source, target.partition(" ")[0].replace(":", ".")):
                    self._programs.setdefault(ref, program)
        for verbs, read in (
            (("command", "group"), self._decorated),
            (("add_command", "add_typer"), self._added),
        ):
            for source in self._sources:
                for site in source.sites:
                    if site.call.verb in verbs:
                        read(source, site)

    def _find(self, source: SourceFile, site: Site, name: str) -> Ref:
        inner = Ref(source.path, dotted(site.owner, name))
        if inner in self._parents:
            return inner
        return self._codebase.resolve(source.path, name) or inner

    def _decorated(self, source: SourceFile, site: Site) -> None:
        call = site.call
        parent: Ref | str = self._find(source, site, call.subject)
        assert isinstance(parent, Ref)
        holder = self._codebase.sources.get(parent.path, source)
        packages = (*source.packages, *holder.packages)
        if call.subject.endswith(".cli") and any(p.startswith("flask") for p in packages):
            parent = self._flask_prefix(source, call.subject.removesuffix(".cli"))
        elif not any(package.startswith(_LIBRARIES) for package in packages):
            return
        elif not parent.path:
            parent = ""  # `@click.command()` starts a program of its own.
        name = call.argument(0, "name")
        if not isinstance(name, str):
            typer = any(package.startswith("typer") for package in packages)
            name = site.target if typer else re.sub("_(command|cmd|group|grp)$", "", site.target)
            name = name.lower().replace("_", "-")
        ref = Ref(source.path, dotted(site.owner, site.target))
        self._parents[ref] = parent, name
        if call.verb == "command":
            self._leaves.append(ref)

    def _flask_prefix(self, source: SourceFile, owner: str) -> str:
        """A blueprint's commands stand under its name, unless `cli_group` says otherwise."""
        ref = self._codebase.definition(source.path, owner)
        made = self._codebase.symbol(ref).value if ref else None
        if not isinstance(made, Call) or made.verb != "Blueprint":
            return "flask"
        group = made.keywords.get("cli_group", made.argument(0, "name"))
        return f"flask {group}" if isinstance(group, str) else "flask"

    def _added(self, source: SourceFile, site: Site) -> None:
        child, name = site.call.argument(0), site.call.argument(1, "name")
        if isinstance(child, Name):
            ref = self._find(source, site, child.dotted)
            own = self._parents.get(ref, ("", UNKNOWN))[1]
            parent = self._find(source, site, site.call.subject)
            self._parents[ref] = parent, name if isinstance(name, str) else own

    def _words(self, group: Ref | str, depth: int = 0) -> str:
        if isinstance(group, str):
            return group
        if group in self._programs:
            return self._programs[group]
        parent, name = self._parents.get(group, ("", ""))
        deep = depth > DEEPEST_GROUP
        return f"{self._words(parent, depth + 1)} {name}" if parent and not deep else UNKNOWN

    def commands(self) -> Iterator[Command]:
        for ref in self._leaves:
            parent, name = self._parents[ref]
            if parent:
                yield Command(self._words(parent), name, ref.path, ref)
