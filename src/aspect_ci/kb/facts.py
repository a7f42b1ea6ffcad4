"""What a language module reads from one file, in terms that every language shares."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias


class Ref(NamedTuple):
    """A dotted name in a file. No name means the file itself; no path, an outside package."""

    path: str
    name: str


@dataclass(frozen=True, slots=True)
class Name:
    dotted: str


@dataclass(frozen=True, slots=True)
class Joined:
    """A concatenation or an interpolated string."""

    parts: list["Value"]


@dataclass(frozen=True, slots=True)
class Call:
    """`function(args, keywords)`. In a chain of calls, `receiver` is the one before."""

    function: str
    args: list["Value"] = field(default_factory=list)
    keywords: dict[str, "Value"] = field(default_factory=dict)
    receiver: "Call | None" = None

    @property
    def verb(self) -> str:
        return self.function.rpartition(".")[2]

    @property
    def subject(self) -> str:
        return self.function.rpartition(".")[0]

    def argument(self, position: int, *names: str, default: "Value" = None) -> "Value":
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        return self.args[position] if 0 <= position < len(self.args) else default


# None is an expression that we don't follow.
Value: TypeAlias = "str | Name | Joined | Call | list[Value] | dict[str, Value] | None"
Kind: TypeAlias = Literal["module", "class", "type", "function", "method", "value"]


@dataclass(slots=True, eq=False)
class Symbol:
    """A definition. A member's name is dotted: `Class.method`."""

    name: str
    kind: Kind
    signature: str = ""
    doc: str = ""
    public: bool = True
    value: Value = None
    # The type that a function returns, or that an alias stands for.
    gives: str = ""
    namespace: str = ""
    bases: tuple[str, ...] = ()
    decorators: tuple[Call, ...] = ()
    # Name to declaration, as written.
    fields: dict[str, str] = field(default_factory=dict)
    # Variable or field to the name of its declared type.
    types: dict[str, str] = field(default_factory=dict)
    uses: set[str] = field(default_factory=set)
    raises: tuple[str, ...] = ()


class Import(NamedTuple):
    """`names` pairs an imported name ("" for the module, "*" for all) with its local name."""

    module: str
    names: tuple[tuple[str, str], ...] = ()
    # Whether it runs when the file is loaded.
    eager: bool = True


class Site(NamedTuple):
    """A call that may declare an entry point, with the name that it assigns or decorates."""

    call: Call
    owner: str
    target: str = ""


@dataclass(slots=True, eq=False)
class SourceFile:
    path: str
    language: str
    test: bool = False
    generated: bool = False
    # The comment that says so, which often names the generator.
    generated_header: str = ""
    script: bool = False
    namespace: str = ""
    # The file's docstring, and what its top-level statements use.
    top: Symbol = field(default_factory=lambda: Symbol("", "module"))
    symbols: dict[str, Symbol] = field(default_factory=dict)
    imports: list[Import] = field(default_factory=list)
    # Exported name to local name. "" is what `module.exports` is set to.
    exports: dict[str, str] = field(default_factory=dict)
    # Literal values of class attributes, by dotted name.
    constants: dict[str, Value] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)
    # Names of several words that follow a dot, whatever stands before it.
    members: tuple[str, ...] = ()
    # Names that are called after a dot, as in `x.save()`.
    called_methods: frozenset[str] = frozenset()
    # The dotted name of each deprecated symbol or field, with what the code says to use.
    deprecated: dict[str, str] = field(default_factory=dict)
    # Python's `__all__`.
    public_names: list[str] | None = None
    environment_variables: set[str] = field(default_factory=set)
    # Strings that look like the dotted path of a symbol.
    mentions: list[str] = field(default_factory=list)

    # The rest is set by the language's linker.
    # None marks a name that is imported from several places.
    bindings: dict[str, Ref | None] = field(default_factory=dict)
    stars: list[str] = field(default_factory=list)
    # Imported file to whether it is loaded with this one.
    edges: dict[str, bool] = field(default_factory=dict)
    # What it imports from outside the repo.
    packages: set[str] = field(default_factory=set)

    @property
    def is_migration(self) -> bool:
        return not self.packages.isdisjoint(("alembic.op", "django.db.migrations"))

    def bind(self, name: str, target: Ref | None) -> None:
        self.bindings[name] = target if self.bindings.get(name, target) == target else None

    def depend(self, path: str, eager: bool) -> None:
        if path != self.path:
            self.edges[path] = eager or self.edges.get(path, False)


def dotted(*parts: str) -> str:
    return ".".join(part for part in parts if part)


def unrolled(call: Call, variables: list[str], over: list[Value]) -> list[Call]:
    """The calls that a loop over a literal list makes."""

    def fill(value: Value, known: dict[str, Value]) -> Value:
        if isinstance(value, Joined):
            return Joined([fill(part, known) for part in value.parts])
        if not isinstance(value, Name):
            return value
        head, _, rest = value.dotted.partition(".")
        item = known.get(head, Name(head))
        if isinstance(item, Name):
            return Name(dotted(item.dotted, rest))
        return item.get(rest) if isinstance(item, dict) else None if rest else item

    calls = []
    for item in over:
        known = dict(zip(variables, listed(item) if len(variables) > 1 else [item], strict=False))
        keywords = {name: fill(value, known) for name, value in call.keywords.items()}
        calls.append(Call(call.function, [fill(value, known) for value in call.args], keywords))
    return calls


def listed(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [value]
