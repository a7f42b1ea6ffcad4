"""Builds each repo's arms, and decides by content whether a pull request changes them."""

import os
import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ConfigDict

from aspect_ci.common.agent_setup import (
    command_of,
    from_agent_folder,
    hook_lists,
    is_setup,
    paths_in,
    settings_in,
)
from aspect_ci.common.errors import InputError
from aspect_ci.common.file_roles import is_agent_code, is_agent_pattern
from aspect_ci.common.kb_imports import imports_in
from aspect_ci.records.base import Record, Texts
from aspect_ci.records.run import Contrast
from aspect_ci.records.suite import Arm, Template
from aspect_ci.suite.project import Project
from aspect_ci.suite.schema import GENERATED, ArmConfig
from aspect_ci.suite.snapshot import holds_solutions
from aspect_ci.suite.source import Located, Source
from aspect_ci.suite.unmeasured import changed_instructions, foreign_code, notes_on
from aspect_ci.suite.versions import (
    MAX_KB,
    CommitFiles,
    Version,
    WorkingFiles,
    find,
    read_text,
    resolve,
)
from aspect_ci.suite.yaml_file import did_you_mean, parse_model

_IMPORT_DEPTH = 5  # as far as Claude Code follows them
_SCRIPT = re.compile(r"(?!.*\.\./)(.*\.(py|(ba|z)?sh|[cm]?[jt]s|rb|pl)|(.*/)?hooks/[\w-]+)")


class _EarlierRepo(Record):
    model_config = ConfigDict(extra="ignore")
    kb: Texts = ()


class _EarlierConfig(Record):
    """All that counts of the base's config. The rest may be anything, or no longer valid."""

    model_config = ConfigDict(extra="ignore")
    template: str | None = None
    repos: dict[str, _EarlierRepo] = {}


@dataclass(frozen=True)
class _Definition:
    field: str
    kb: tuple[str, ...]
    template: str | None


class Arms:
    def __init__(self, project: Project, base: str | None, head: str | None) -> None:
        """With `head`, the KB and template text is that commit's, and nothing else is."""
        self._project = project
        self._files = WorkingFiles(project.top, project.in_git)
        self._found: dict[tuple[Version, str], list[str]] = {}
        self._solved: dict[tuple[Version, str], bool] = {}
        self._given: set[str] = set()  # files that arms hold without `kb` naming them
        self._head: Version = self._files
        self._base: Version | None = None
        self._earlier: _EarlierConfig | None = None
        self.base_commit = self.head_commit = ""
        self._withheld: set[str] = set()  # code that `head` changes, and that is not taken from it
        if head:
            self._head, self.head_commit = self._version("--head", head)
        if base:
            self._base, self.base_commit = self._version("--base", base)
        if self._base and not head and self._base.is_file(project.name):
            with suppress(InputError):
                data = self._base.read(resolve(self._base, project.name))
                self._earlier = parse_model(data, project.name, _EarlierConfig)
        self._tasks = tuple(
            f"{os.path.relpath(project.tasks_of(repo).resolve(), project.top)}/"
            for repo in project.config.repos
        )

    def _version(self, option: str, revision: str) -> tuple[Version, str]:
        project = self._project

        def locate(folder: Path, revision: str) -> Located:
            return Source.open(option, ".", folder, project.cache, project.env).locate(revision)

        at = locate(project.top, revision)
        return CommitFiles(at, self._files, locate), at.commit

    def _barred(self, version: Version, path: str) -> bool:
        """Whether it lies in a task of any suite, or in what an earlier run wrote."""
        folder = posixpath.dirname(path)
        if path.startswith(self._tasks):
            return True
        if not posixpath.basename(folder).strip(".") or folder == self._project.folder:
            return False
        if (version, folder) not in self._solved:
            names = version.names(folder) if version.is_folder(folder) else ()
            self._solved[version, folder] = holds_solutions(names) or self._barred(version, folder)
        return self._solved[version, folder]

    def _find(self, version: Version, pattern: str) -> list[str]:
        if (version, pattern) not in self._found:
            self._found[version, pattern] = find(
                version, self._project.folder, pattern, lambda path: self._barred(version, path)
            )
        return self._found[version, pattern]

    def _own(self, repo: str) -> _Definition:
        config = self._project.config
        return _Definition(f"repos.{repo}", config.repos[repo].kb, config.template)

    def _at_base(self, repo: str) -> _Definition:
        if self._earlier is None:
            return self._own(repo)
        kb = self._earlier.repos[repo].kb if repo in self._earlier.repos else self._own(repo).kb
        return _Definition(f"repos.{repo}", kb, self._earlier.template)

    def _further(self, repo: str, name: str, arm: ArmConfig) -> _Definition:
        own = self._own(repo)
        kb = own.kb if arm.kb is None else arm.kb[repo] if isinstance(arm.kb, dict) else arm.kb
        return _Definition(f"arms.{name}", kb, arm.template or own.template)

    def _arm(self, name: str, definition: _Definition, version: Version) -> Arm:
        kb = self._files_of(definition, version)
        scripts = self._hook_scripts(kb, version)
        if version is self._head and version is not self._files:
            # What an agent would run never comes from the commit that `--head` names.
            source = self._base or self._files
            trusted = self._files_of(definition, source)
            withheld = foreign_code(kb, trusted)
            kb = {path: text for path, text in kb.items() if path not in withheld}
            kb |= {path: text for path, text in trusted.items() if path in withheld}
            offered, scripts = scripts, self._hook_scripts(kb, source)
            self._withheld |= withheld | {p for p in offered if offered[p] != scripts.get(p)}
        template = None
        if definition.template and (found := self._find(version, definition.template)):
            template = Template(found[0], read_text(version, found[0]))
        imported = self._imports({p: text for p, text in kb.items() if not is_setup(p)}, version)
        return Arm(name, kb, template, GENERATED in definition.kb, imported, scripts=scripts)

    def _files_of(self, definition: _Definition, version: Version) -> dict[str, str]:
        """By path from the config's folder."""
        paths: dict[str, str] = {}
        for pattern in definition.kb:
            for path in self._find(version, pattern) if pattern != GENERATED else ():
                # A file with two names is given once, but each agent needs its name for a skill.
                paths.setdefault(path if is_setup(path) else resolve(version, path), path)
        kb, size = {}, 0
        version.expect(resolve(version, path) for path in paths)
        for path in paths.values():
            text = read_text(version, path)
            if (size := size + len(text.encode())) > MAX_KB:
                raise InputError(
                    f"{self._project.name}: {definition.field}.kb: holds more than the limit of "
                    f"{MAX_KB >> 20} MB. Narrow its patterns."
                )
            kb[os.path.relpath(self._project.top / path, self._project.root)] = text
        return kb

    def _hook_scripts(self, kb: dict[str, str], version: Version) -> dict[str, str]:
        """They go with the hooks, as a task from history may start before they were written."""
        places = {
            name.removesuffix(from_agent_folder(name)) + path: path
            for name, text in kb.items()
            for hooks in hook_lists(settings_in(name, text))
            for path in paths_in(" ".join(map(command_of, hooks)))
            if _SCRIPT.fullmatch(path)
        }
        return {places[name]: text for name, text in self._texts(sorted(places), version).items()}

    def _texts(self, names: Iterable[str], version: Version) -> dict[str, str]:
        """Those of the files that this version has, in the repository and outside its tasks."""
        paths = {name: posixpath.normpath(f"{self._project.folder}/{name}") for name in names}
        ignored = version.ignored(list(paths.values()))
        self._given.update(paths.values())
        return {
            name: read_text(version, path)
            for name, path in paths.items()
            if not path.startswith("../")
            and path not in ignored
            and not self._barred(version, real := resolve(version, path))
            and version.is_file(real)
        }

    def _imports(self, kb: dict[str, str], version: Version) -> dict[str, str]:
        found: dict[str, str] = {}
        new = kb
        for _ in range(_IMPORT_DEPTH):
            names = {name for path, text in new.items() for name in imports_in(path, text)}
            names = {name for name in names if not is_agent_code(name)}
            new = self._texts(sorted(names - kb.keys() - found.keys()), version)
            found |= new
        return found

    def _check(self, definition: _Definition, *versions: Version | None) -> None:
        in_use = any(self._find(v, pattern) for v in versions if v for pattern in definition.kb)
        wanted = [
            (f"{definition.field}.kb", pattern)
            for pattern in definition.kb
            if pattern != GENERATED and not (in_use and is_agent_pattern(pattern))
        ]
        wanted += [("template", definition.template)] if definition.template else []
        for field, pattern in wanted:
            if not any(version and self._find(version, pattern) for version in versions):
                beside = self._find(self._files, posixpath.join(posixpath.dirname(pattern), "*"))
                names = [posixpath.relpath(path, self._project.folder) for path in beside]
                raise InputError(
                    f'{self._project.name}: {field}: "{pattern}" matches no file in any arm. Paths '
                    f"start at the config's folder. {did_you_mean(pattern, names)}".strip()
                )

    def of(self, repo: str, wanted: tuple[str, ...] = ()) -> tuple[Arm, ...]:
        """The arms named in `wanted`, or the usual ones. Empty if a pull request leaves them be."""
        config, head, base = self._project.config, self._head, self._base
        own = self._own(repo)
        self._check(own, head, base)
        if base:
            known = {"base": (self._at_base(repo), base), "head": (own, head)}
        else:
            known = {"baseline": (replace(own, kb=()), head), "kb": (own, head)}
        usual = [*known, *(name for name, arm in config.arms.items() if not arm.optional)]
        if "aspect" in wanted and not base:  # Aspect-Bench's name for it
            known["aspect"] = known["kb"]
        known |= {name: (self._further(repo, name, arm), head) for name, arm in config.arms.items()}
        arms = {}
        for name in wanted or usual:
            if name not in known:
                raise InputError(
                    f'--arms: there is no arm "{name}". {did_you_mean(name, list(known))}'
                )
            if name in config.arms:
                self._check(known[name][0], head)
            further = config.arms.get(name)
            arms[name] = replace(
                self._arm(name, *known[name]),
                own=not further and bool(known[name][0].kb or base),
                model=further.model_change if further else None,
            )
        if base:
            pairs = [
                (known["base"][0], own),
                *((known[n][0],) * 2 for n in arms if n in config.arms),
            ]
            if all(_same(self._arm("", a, base), self._arm("", b, head)) for a, b in pairs):
                return ()
            for name, other in (("base", "head"), ("head", "base")):
                if name in arms and other in arms:
                    arm = arms[name]
                    names = sorted(arms[other].imported.keys() - {*arm.kb, *arm.imported})
                    arms[name] = replace(arm, beside=self._texts(names, known[name][1]))
        return tuple(arms.values())

    def contrasts(self, wanted: tuple[str, ...] = ()) -> tuple[Contrast, ...]:
        """The built-in pair gates, or the first two that are `wanted`. Further arms explore."""
        further = self._project.config.arms
        before, after = ("base", "head") if self._base else ("baseline", "kb")
        usual = (before, after, *(name for name, arm in further.items() if not arm.optional))
        first, *later = dict.fromkeys(wanted or usual)

        def contrast(name: str) -> Contrast:
            arm = further.get(name, ArmConfig())
            # Two arms differ only in what the contrast is about.
            only_model = arm.model_change and arm.kb is None and not arm.template
            against = after if only_model and after in later and name != later[0] else first
            return Contrast(a=against, b=name, gates=name == later[0] or arm.gate)

        return tuple(map(contrast, later))

    def notes(self) -> list[str]:
        """About what a pull request changes, and no arm shows. Ask after `of`."""
        outside: set[str] = set()
        if self._base:
            held = self.paths() | self._given
            outside = changed_instructions(
                self._base, self._head, lambda v, path: not (path in held or self._barred(v, path))
            )
        return notes_on(self._withheld, outside, self._project.name)

    def current_kb(self) -> dict[str, str]:
        """The repos' own KB files, by path from the repository's root."""
        own = (self._arm("", self._own(repo), self._head) for repo in self._project.config.repos)
        return {
            posixpath.normpath(f"{self._project.folder}/{name}"): text
            for arm in own
            for name, text in {**arm.kb, **arm.imported}.items()
        }

    def paths(self) -> set[str]:
        """Every file that any arm of any repo is made of, from the repository's root."""
        config = self._project.config
        definitions = [(self._own(repo), self._head) for repo in config.repos]
        definitions += [
            (self._further(repo, name, arm), self._head)
            for repo in config.repos
            for name, arm in config.arms.items()
        ]
        if self._base:
            definitions += [(self._at_base(repo), self._base) for repo in config.repos]
        return {
            name
            for definition, version in definitions
            for pattern in filter(None, (*definition.kb, definition.template))
            for path in self._find(version, pattern)
            for name in (path, resolve(version, path))
        }


def _same(a: Arm, b: Arm) -> bool:
    def content(arm: Arm) -> object:
        template = arm.template and arm.template.text
        in_order = [path for path in arm.kb if not is_setup(path)]
        return in_order, arm.kb, template, arm.generated, arm.imported, arm.scripts

    return content(a) == content(b)
