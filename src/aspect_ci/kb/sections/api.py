"""map.md: what the package exports, and what is deprecated."""

import re
from collections import defaultdict
from collections.abc import Iterator

from aspect_ci.kb.facts import Ref
from aspect_ci.kb.inventory import Inventory
from aspect_ci.kb.pages import Bullet, Section, code, listing, names_only, prose

MOST_NAMES = 30


def sections(found: Inventory) -> list[Section]:
    return [
        Section("Public API", "By the file that defines each name.", 11, _exports(found)),
        Section("Deprecated", "Don't use these in new code.", 4, _deprecated(found)),
    ]


def _exports(found: Inventory) -> Iterator[Bullet]:
    codebase = found.codebase
    for (package, entry), exports in found.api.items():
        how = "`__all__` of " if codebase.main[entry].public_names is not None else ""
        heading = Bullet(f"- {code(package)}: {how}{code(entry)}", place=(package,))
        is_main = bool(re.fullmatch(r"(@[^/]+/)?[^/.]+", package))
        by_file: dict[str, list[Ref]] = defaultdict(list)
        for ref in exports:
            if not found.is_deprecated(ref):
                by_file[ref.path].append(ref)
        for path, refs in by_file.items():
            # Where there is anything to call, the types that go with it can be guessed.
            callable_ = [ref for ref in refs if codebase.symbol(ref).kind != "type"]
            names = sorted(exports[ref] for ref in callable_ or refs)
            uses = len({user for ref in refs for user in found.graph.users.get(ref, ())})
            rank = uses + 1000 * bool(callable_) + 2000 * is_main
            text = f"  - {code(path)}: {listing(names, MOST_NAMES)}"
            yield Bullet(text, rank, (package, path), heading)


def _deprecated(found: Inventory) -> Iterator[Bullet]:
    for path, source in found.codebase.main.items():
        heading = Bullet(f"- {code(path)}", place=(path,))
        by_advice: dict[str, list[str]] = defaultdict(list)
        for name, advice in source.deprecated.items():
            holder = name.rpartition(".")[0]
            if holder not in source.deprecated and not name.startswith("_"):
                by_advice[advice].append(name)
        bullets = {}
        for advice, names in by_advice.items():
            # A member of a much-used class is the likeliest to be used by mistake.
            holders = (Ref(path, name.partition(".")[0]) for name in names)
            rank = max(found.graph.rank(found.graph.users.get(ref, ())) for ref in holders)
            text = f"  - {listing(sorted(names), 12)}" + (f": {prose(advice)}" if advice else "")
            bullets[Bullet(text, rank + len(names), (path, min(names)), heading)] = names
        yield from bullets
        if len(bullets) > 1:
            yield names_only("  ", bullets, min(bullet.rank for bullet in bullets) + 2, heading)
