"""map.md: the habits that the code shows. Each is counted, and stated only if it holds."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from aspect_ci.common.file_roles import is_test_file
from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.facts import Call, Name, Ref
from aspect_ci.kb.files import ancestors, is_tooling
from aspect_ci.kb.graph import Graph
from aspect_ci.kb.inventory import Inventory
from aspect_ci.kb.pages import Bullet, Section, code, listing, listing_best, located
from aspect_ci.kb.routes.route import Route

FEWEST = 5
_TEST_TOOLS = {
    *("pytest", "unittest", "django.test", "hypothesis", "vitest", "@jest/globals", "supertest"),
    *("@playwright/test", "@testing-library/react", "node:test", "chai", "org.junit"),
    *("org.mockito", "org.assertj", "Xunit", "NUnit.Framework", "Moq"),
}
_TEST_NAME = re.compile(r"^(test_)|(_test|tests|\.test|\.spec)\.\w+$")


def section(found: Inventory) -> Section:
    codebase, graph = found.codebase, found.graph
    lines = [*_tests(codebase), *_test_helpers(graph), *_errors(codebase)]
    lines += _handlers(graph, found.routes)
    lines += _import_style(codebase)
    lines += _decorators(codebase)
    lines += _families(found)
    bullets = [Bullet(f"- {line}", -index, (f"{index:04}",)) for index, line in enumerate(lines)]
    return Section("Conventions", "", 9, bullets)


def _how_many(count: int, total: int) -> str:
    """Words, not figures: a figure would change with every new function."""
    if total < FEWEST or 4 * count < 3 * total:
        return ""
    return "all" if count == total else "most"


def _commonest(counts: Counter[Ref], fewest: int, most: int) -> list[Ref]:
    ranked = sorted((-count, ref) for ref, count in counts.items() if count >= fewest)
    return sorted(ref for _, ref in ranked[:most])


def _handlers(graph: Graph, routes: list[Route]) -> Iterator[str]:
    codebase = graph.codebase
    handlers = sorted({r.handler for r in routes if r.handler and r.handler.path in codebase.main})
    used: Counter[Ref] = Counter()
    for ref in handlers:
        names = graph.used_by(ref.path, codebase.symbol(ref))
        used.update(found for found in names if found.path != ref.path)
    if shared := _commonest(used, max(3, len(handlers) // 4), 6):
        yield f"Route handlers often use {located(shared)}."


def _errors(codebase: Codebase) -> Iterator[str]:
    raised: Counter[Ref] = Counter()
    for path, source in codebase.main.items():
        for symbol in source.symbols.values():
            for name in symbol.raises:
                found = codebase.resolve(path, name)
                # A name that the file neither defines nor imports is the language's own.
                if found and found.name and (not found.path or found.path in codebase.main):
                    raised[found] += 1
    if common := _commonest(raised, 2, 6):
        yield f"The errors raised most: {located(common)}."


def _tests(codebase: Codebase) -> Iterator[str]:
    tests = [source for source in codebase.written.values() if source.test]
    places: Counter[str] = Counter()
    for source in tests:
        folders = [f + "/" for f in ancestors(source.path) if f and is_test_file(f + "/")]
        if folders:
            places[folders[-1]] += 1
        elif found := _TEST_NAME.search(posixpath.basename(source.path)):
            beside = source.path if found[0] == "tests.py" == source.path else "*" + found[0]
            places["test_*.py" if found[1] else beside] += 1
    places = Counter({name: n for name, n in places.items() if n > 1 or "*" not in name})
    if places:
        where = sorted(places, key=lambda place: (-places[place], place))
        packages = {name + "." for source in tests for name in source.packages}
        packages = {name for name in packages if not name.startswith("unittest.mock.")}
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
            always = [s.name for s in symbols if any(map(_is_autouse, s.decorators))]
            if names:
                asked = listing(sorted(set(names) - set(always)), 24)
                automatic = f"every test gets {listing(sorted(always), 8)}" if always else ""
                both = "; ".join(filter(None, (asked, automatic)))
                yield f"Fixtures in {code(source.path)}: {both}."
                return


def _is_autouse(decorator: Call) -> bool:
    return decorator.keywords.get("autouse") == Name("True")


def _test_helpers(graph: Graph) -> Iterator[str]:
    sources = graph.codebase.sources
    shared = Counter(
        {
            ref: len(users)
            for ref, users in graph.users.items()
            if sources[ref.path].test and "." not in ref.name
        }
    )
    if helpers := _commonest(shared, 2, 6):
        yield f"Tests share {located(helpers)}."


def _import_style(codebase: Codebase) -> Iterator[str]:
    """What a file's own imports may not show, and what fails when it is guessed wrong."""
    python: list[bool] = []
    endings: Counter[str] = Counter()
    for source in codebase.main.values():
        for found in source.imports:
            relative = found.module.startswith(".")
            if source.language == "TypeScript" and relative:
                endings[posixpath.splitext(found.module)[1]] += 1
            elif source.language == "Python":
                targets = (source.bindings.get(local) for _, local in found.names)
                python += [relative] if relative or any(to and to.path for to in targets) else []
    for form, count in (("relative", sum(python)), ("absolute", python.count(False))):
        if amount := _how_many(count, len(python)):
            yield f"In Python, {amount} imports of the repo's own modules are {form}."
    for ending in (".js", ".ts"):
        if amount := _how_many(endings[ending], endings.total()):
            yield f"In TypeScript, {amount} relative imports end in {code(ending)}."


def _decorators(codebase: Codebase) -> Iterator[str]:
    used: Counter[Ref] = Counter()
    for path, source in codebase.main.items():
        for symbol in source.symbols.values():
            for ref in (codebase.definition(path, call.function) for call in symbol.decorators):
                if ref and ref.path in codebase.main:
                    used[ref] += 1
    if common := _commonest(used, 3, 5):
        yield f"The repo's own decorators used most: {located(common)}."


def _families(found: Inventory) -> Iterator[str]:
    """Each class at the top of a hierarchy, with all that extend it. The largest come first."""
    codebase = found.codebase
    families = defaultdict(list)
    for path, source in codebase.main.items():
        for symbol in () if is_tooling(path) else source.symbols.values():
            if symbol.bases and not found.is_deprecated(ref := Ref(path, symbol.name)):
                own = [base for base in codebase.lineage(ref)[1:] if base.path in codebase.main]
                # A mixin stands for a hierarchy only where there is no other base.
                own = [base for base in own if "mixin" not in base.name.lower()] or own
                for base in own:
                    if set(own).isdisjoint(codebase.lineage(base)[1:]):
                        families[base].append(symbol.name)
    for base in sorted(families, key=lambda base: (-len(families[base]), base)):
        names = sorted({name for name in families[base] if not name.startswith("_")})
        if len(names) > 1:
            yield f"{located([base])} is the base of {listing(names, 24)}."
