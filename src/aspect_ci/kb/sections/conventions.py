"""map.md: the habits that the code shows. Each is counted, and stated only if it holds."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.kb.facts import Ref, Source
from aspect_ci.kb.files import ancestors
from aspect_ci.kb.graph import Graph
from aspect_ci.kb.pages import Entry, Section, code, listing, listing_best
from aspect_ci.kb.project import Project
from aspect_ci.kb.routes.route import Route

FEWEST = 5
_TEST_TOOLS = {
    *("pytest", "unittest", "django.test", "hypothesis", "vitest", "@jest/globals", "supertest"),
    *("@playwright/test", "@testing-library/react", "node:test", "chai", "org.junit"),
    *("org.mockito", "org.assertj", "Xunit", "NUnit.Framework", "Moq"),
}
_TEST_NAME = re.compile(r"^(test_)|(_test|tests|\.test|\.spec)\.\w+$")
_CASES = {
    "snake_case": re.compile(r"[a-z0-9]+(_[a-z0-9]+)+"),
    "camelCase": re.compile(r"[a-z0-9]+([A-Z][a-z0-9]*)+"),
    "PascalCase": re.compile(r"[A-Z][a-z0-9]+([A-Z][a-z0-9]*)*"),
}


def section(graph: Graph, routes: list[Route]) -> Section:
    project = graph.project
    lines = [*_handlers(graph, routes), *_errors(project), *_tests(project)]
    by_language: dict[str, list[Source]] = defaultdict(list)
    for source in project.main.values():
        by_language[source.language].append(source)
    for language, sources in sorted(by_language.items()):
        if habits := [*_style(language, sources)]:
            lines.append(f"{language}: {'; '.join(habits)}.")
    lines += _shared_bases(project)
    entries = [Entry(f"- {line}", -index, (f"{index:04}",)) for index, line in enumerate(lines)]
    return Section("Conventions", "", 8, entries)


def _how_many(count: int, total: int) -> str:
    """Words, not figures: a figure would change with every new function."""
    if total < FEWEST or 4 * count < 3 * total:
        return ""
    return "all" if count == total else "most"


def _commonest(counts: Counter[Ref], fewest: int, most: int) -> list[Ref]:
    ranked = sorted((-count, ref) for ref, count in counts.items() if count >= fewest)
    return sorted(ref for _, ref in ranked[:most])


def _located(refs: list[Ref]) -> str:
    names = defaultdict(list)
    for ref in refs:
        names[ref.path].append(ref.name)
    return "; ".join(
        listing(found, len(found)) + (f" ({code(path)})" if path else "")
        for path, found in sorted(names.items(), reverse=True)
    )


def _handlers(graph: Graph, routes: list[Route]) -> Iterator[str]:
    project = graph.project
    handlers = sorted({r.handler for r in routes if r.handler and r.handler.path in project.main})
    used: Counter[Ref] = Counter()
    for ref in handlers:
        names = graph.used_by(ref.path, project.symbol(ref))
        used.update(found for found in names if found.path != ref.path)
    if shared := _commonest(used, max(3, len(handlers) // 4), 6):
        yield f"Route handlers often use {_located(shared)}."


def _errors(project: Project) -> Iterator[str]:
    raised: Counter[Ref] = Counter()
    for path, source in project.main.items():
        for symbol in source.symbols.values():
            for name in symbol.raises:
                found = project.resolve(path, name) or Ref("", name)
                if not found.path or found.path in project.main:
                    raised[found if found.name else Ref("", name)] += 1
    if common := _commonest(raised, 2, 6):
        yield f"The errors raised most: {_located(common)}."


def _tests(project: Project) -> Iterator[str]:
    tests = [source for source in project.written.values() if source.test]
    places: Counter[str] = Counter()
    for source in tests:
        folders = [f + "/" for f in ancestors(source.path) if f and is_test_file(f + "/")]
        if folders:
            places[folders[-1]] += 1
        elif found := _TEST_NAME.search(posixpath.basename(source.path)):
            places["test_*.py" if found[1] else "*" + found[0]] += 1
    places = Counter({name: n for name, n in places.items() if n > 1 or "*" not in name})
    if places:
        where = sorted(places, key=lambda place: (-places[place], place))
        packages = {name + "." for source in tests for name in source.packages}
        tools = [
            tool for tool in sorted(_TEST_TOOLS) if any(p.startswith(tool + ".") for p in packages)
        ]
        using = f", and import {listing(tools, 5)}" if tools else ""
        yield f"Tests are in {listing_best(where, 3)}{using}."
    for source in sorted(tests, key=lambda source: (source.path.count("/"), source.path)):
        if source.path.endswith("conftest.py"):
            symbols = source.symbols.values()
            names = [
                s.name
                for s in symbols
                if any(d.verb == "fixture" and "name" not in d.keywords for d in s.decorators)
            ]
            if names:
                yield f"Fixtures in {code(source.path)}: {listing(sorted(names), 12)}."
                return


def _style(language: str, sources: list[Source]) -> Iterator[str]:
    # React components are named by React's rule, not the repo's.
    sources = [source for source in sources if not source.path.endswith((".tsx", ".jsx"))]
    symbols = [symbol for source in sources for symbol in source.symbols.values()]
    functions = [s for s in symbols if s.kind in ("function", "method") and s.public]
    names = [function.name.rpartition(".")[2] for function in functions]
    cases = {case: sum(1 for n in names if form.fullmatch(n)) for case, form in _CASES.items()}
    for case, count in cases.items():
        if _how_many(count, sum(cases.values())):
            yield f"function names are mostly {case}"
    tallies = {
        "are async": sum(bool(re.search(r"\basync\b", f.signature)) for f in functions),
    }
    if language == "Python":
        typed = sum(" -> " in function.signature for function in functions)
        tallies["declare a return type"] = typed
        tallies["leave out the return type"] = len(functions) - typed
    for habit, count in tallies.items():
        if amount := _how_many(count, len(functions)):
            yield f"{amount} public functions {habit}"
    if language == "Python":
        own = [
            found.module.startswith(".")
            for source in sources
            for found in source.imports
            if any((to := source.bindings.get(local)) and to.path for _, local in found.names)
        ]
        for form, count in (("relative", sum(own)), ("absolute", own.count(False))):
            if amount := _how_many(count, len(own)):
                yield f"{amount} imports of the repo's own modules are {form}"


def _shared_bases(project: Project) -> Iterator[str]:
    bases: Counter[Ref] = Counter()
    decorators: Counter[Ref] = Counter()
    for path, source in project.main.items():
        for symbol in source.symbols.values():
            wrappers = [call.function for call in symbol.decorators]
            for counts, names in ((bases, symbol.bases), (decorators, wrappers)):
                for ref in (project.definition(path, name) for name in names):
                    if ref and ref.path in project.main:
                        counts[ref] += 1
    if common := _commonest(decorators, 3, 5):
        yield f"The repo's own decorators used most: {_located(common)}."
    if common := _commonest(bases, 3, 5):
        yield f"The repo's own types extended most: {_located(common)}."
