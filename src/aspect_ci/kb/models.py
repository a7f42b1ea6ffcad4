"""Tells data models from other classes, and stored models from the rest."""

import re

from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.facts import Call, Ref, SourceFile, Symbol

_STORED_BASE = re.compile(r"(django\..*\.(Model|AbstractUser|AbstractBaseUser)|peewee\.Model)")
_DATA_BASE = re.compile(
    r"(^|\.)(BaseModel|BaseSettings|SQLModel|TypedDict|NamedTuple|Struct|Schema"
    r"|(Int|Str)?Enum|(Text|Integer)Choices|(Model|Flask)?(Form|Serializer)|Model|TimeStampedModel)$"
)
_DATA_KEYWORD = re.compile(r"((internal|private|static|sealed|readonly) )*(record|enum) ")
_NO_BASES = ((), ("object",))
_ACCESSOR = re.compile(r"(get|set|is)[A-Z]")
_DATA_DECORATORS = {
    "dataclass",
    "define",
    "frozen",
    "Data",
    "Value",
    "Embeddable",
    "MappedSuperclass",
}


def find_models(codebase: Codebase) -> dict[Ref, bool]:
    """Each data model, with whether a database stores it."""
    found = {}
    tables = set()
    for path, source in codebase.main.items():
        plain = _plain_classes(source)
        for symbol in source.symbols.values():
            ref = Ref(path, symbol.name)
            if symbol.kind == "class":
                line = codebase.lineage(ref)
                stored = _is_stored(codebase, symbol, line)
                if stored or _holds_data(symbol, line) or symbol.name in plain:
                    found[ref] = stored
                for name in re.findall(r"\bDbSet<([\w.]+)>", " ".join(symbol.fields.values())):
                    tables.add(codebase.definition(path, name))
            elif symbol.kind == "type" and symbol.fields:
                found[ref] = False
            elif isinstance(symbol.value, Call):
                maker = codebase.outside_name(path, symbol.value.function)
                if maker in ("mongoose.model", "mongoose.default.model"):
                    found[ref] = True
    return found | {ref: True for ref in tables if ref and ref.path in codebase.main}


def _plain_classes(source: SourceFile) -> set[str]:
    """Classes that have fields, and nothing else but accessors."""
    members = (name.rpartition(".") for name in source.symbols)
    active = {holder for holder, _, member in members if not _ACCESSOR.match(member)}
    fewest = 1 if source.language in ("Java", "C#") else 2
    classes = source.symbols.values()
    return {s.name for s in classes if len(s.fields) >= fewest and s.bases in _NO_BASES} - active


def _is_stored(codebase: Codebase, symbol: Symbol, line: list[Ref]) -> bool:
    meta = codebase.sources[line[0].path].symbols.get(symbol.name + ".Meta")
    if meta and meta.fields.get("abstract") == "abstract = True":
        return False
    flask = "db.Model" in symbol.bases
    return (
        "__tablename__" in symbol.fields
        or (flask and "__abstract__" not in symbol.fields)
        or "table=True" in symbol.signature
        or any(call.verb == "Entity" for call in symbol.decorators)
        or any(not base.path and _STORED_BASE.fullmatch(base.name) for base in line)
    )


def _holds_data(symbol: Symbol, line: list[Ref]) -> bool:
    return (
        bool(_DATA_KEYWORD.match(symbol.signature))
        or any(not base.path and _DATA_BASE.search(base.name) for base in line)
        or any(call.verb in _DATA_DECORATORS for call in symbol.decorators)
    )
