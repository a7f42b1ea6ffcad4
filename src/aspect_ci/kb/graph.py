"""Who depends on what, and how much each file and symbol therefore matters."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.facts import Ref, Symbol

_DJANGO_SETTINGS = "django.conf.settings."


class Graph:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        # The other files that import a file, or reach its symbols through a re-export.
        self.dependents: dict[str, set[str]] = defaultdict(set)
        self.users: dict[Ref, set[str]] = defaultdict(set)
        settings = [path for path, s in codebase.main.items() if "ROOT_URLCONF" in s.symbols]
        for path, source in codebase.written.items():
            for target in source.edges:
                self.dependents[target].add(path)
            # To pass a name on is not to use it.
            imported = [] if path.endswith("__init__.py") else source.bindings
            names = {name for name in imported if not name.startswith("<")} | source.top.uses
            names.update(*(symbol.uses for symbol in source.symbols.values()))
            reached = [codebase.resolve(path, name) for name in sorted(names)]
            reached += [codebase.mentioned(source, text) for text in source.mentions]
            for found in reached:
                if found and len(settings) == 1 and found.name.startswith(_DJANGO_SETTINGS):
                    found = codebase.resolve(settings[0], found.name.removeprefix(_DJANGO_SETTINGS))
                for ref in codebase.definitions(found):
                    if ref.path != path:
                        self.users[ref].add(path)
                        self.dependents[ref.path].add(path)
        self._file_ranks: dict[str, int] = {}
        self._weights = {
            path: 4 + len(self.outside_tests(self.dependents[path])).bit_length()
            for path in codebase.main
        }

    @cached_property
    def namesakes(self) -> dict[Ref, set[str]]:
        """For each method with a name that nothing else in the repo has, where else it is written.

        In untyped code this is all that can be known of a method's callers.
        """
        main = self.codebase.main
        defined: dict[str, list[Ref | None]] = defaultdict(list)
        for path, source in main.items():
            for name, symbol in source.symbols.items():
                ref = Ref(path, name) if symbol.kind == "method" else None
                defined[name.rpartition(".")[2]].append(ref)
                for field in symbol.fields:
                    defined[field].append(None)
        found: dict[Ref, set[str]] = defaultdict(set)
        for path, source in main.items():
            for name in source.members:
                only = defined[name][0] if len(defined.get(name, ())) == 1 else None
                same = only and only.path != path and main[only.path].language == source.language
                if only and same and path not in self.users.get(only, ()):
                    found[only].add(path)
        return found

    @cached_property
    def method_calls(self) -> Counter[str]:
        """For each method name, the files that call it on anything, tests included.

        They are shared among the classes that define it, counting a sync and async pair as one.
        """
        sources = self.codebase.written.values()
        calls = Counter(name for source in sources for name in source.called_methods)
        members = (name.rpartition(".") for s in self.codebase.main.values() for name in s.symbols)
        defined = Counter(name for holder, _, name in members if holder)
        return Counter({name: calls[name] // ((count + 1) // 2) for name, count in defined.items()})

    def is_used(self, ref: Ref) -> bool:
        """Whether code outside tests names a top-level symbol."""
        source = self.codebase.sources[ref.path]
        symbols = (source.top, *source.symbols.values())
        return bool(self.outside_tests(self.users.get(ref, ()))) or any(
            ref.name in symbol.uses for symbol in symbols if symbol.name != ref.name
        )

    def outside_tests(self, paths: Iterable[str]) -> list[str]:
        return sorted(path for path in paths if path in self.codebase.main)

    def rank(self, users: Iterable[str]) -> int:
        """Each user counts, more if much depends on it in turn, and tests count little.

        Whole numbers from two steps of the graph: no rounding differs between machines, and an
        edit in one corner does not reorder another.
        """
        weights = [self._weights.get(path, 0) for path in users]
        return sum(weights) + weights.count(0).bit_length()

    def file_rank(self, path: str) -> int:
        if path not in self._file_ranks:
            self._file_ranks[path] = self.rank(self.dependents.get(path, ()))
        return self._file_ranks[path]

    def used_by(self, path: str, symbol: Symbol) -> list[Ref]:
        """The symbols that a definition names."""
        codebase = self.codebase
        chains = [
            codebase.definitions(codebase.resolve(path, name)) for name in sorted(symbol.uses)
        ]
        return sorted({ref for chain in chains for ref in chain if ref.path in codebase.main})


def cycles(edges: Mapping[str, list[str]]) -> list[tuple[list[str], int]]:
    """For each tangle of files that reach each other, a shortest cycle and the tangle's size."""
    found = []
    for group in _strong_components(edges):
        if len(group) > 1:
            start = min(group)
            came_from: dict[str, str] = {}
            queue = [start]
            for node in queue:
                for target in edges[node]:
                    if target in group and target not in came_from:
                        came_from[target] = node
                        queue.append(target)
            cycle = [start, came_from[start]]
            while cycle[-1] != start:
                cycle.append(came_from[cycle[-1]])
            found.append((cycle[::-1], len(group)))
    return sorted(found)


def _strong_components(edges: Mapping[str, list[str]]) -> list[set[str]]:
    """Kosaraju's algorithm, without recursion."""
    finished = []
    seen = set()
    reverse = defaultdict(list)
    stack = [("", iter(edges))]
    while stack:
        node, targets = stack[-1]
        target = next(targets, None)
        if target is None:
            finished.append(stack.pop()[0])
            continue
        if node:
            reverse[target].append(node)
        if target not in seen:
            seen.add(target)
            stack.append((target, iter(edges[target])))
    groups = []
    for start in reversed(finished):
        if start in seen:
            seen.remove(start)
            group = [start]
            for node in group:
                fresh = seen.intersection(reverse[node])
                seen -= fresh
                group.extend(fresh)
            groups.append(set(group))
    return groups
