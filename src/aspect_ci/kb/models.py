"""Tells data models from other classes, and stored models from the rest."""

import re

from aspect_ci.kb.facts import Call, Ref, Source, Symbol
from aspect_ci.kb.project import Project

_STORED_BASE = re.compile(r"(django\..*\.(Model|AbstractUser|AbstractBaseUser)|peewee\.Model)")
_DATA_BASE = re.compile(
    r"(^|\.)(BaseModel|BaseSettings|SQLModel|TypedDict|NamedTuple|Struct|Schema"
    r"|(Int|Str)?Enum|(Text|Integer)Choices|(Model)?(Form|Serializer)|Model|TimeStampedModel)$"
)
_DATA_KEYWORD = re.compile(r"((internal|private|static|sealed|readonly) )*(record|enum) ")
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


def find_models(project: Project) -> dict[Ref, bool]:
    """Each data model, with whether a database stores it."""
    found = {}
    tables = set()
    for path, source in project.main.items():
        plain = _plain_classes(source)
        for symbol in source.symbols.values():
            ref = Ref(path, symbol.name)
            if symbol.kind == "class":
                line = project.lineage(ref)
                stored = _is_stored(project, symbol, line)
                if stored or _holds_data(symbol, line) or symbol.name in plain:
                    found[ref] = stored
                for name in re.findall(r"\bDbSet<([\w.]+)>", " ".join(symbol.fields.values())):
                    tables.add(project.definition(path, name))
            elif symbol.kind == "type" and symbol.fields:
                found[ref] = False
            elif isinstance(symbol.value, Call):
                maker = project.outside_name(path, symbol.value.function)
                if maker in ("mongoose.model", "mongoose.default.model"):
                    found[ref] = True
    return found | {ref: True for ref in tables if ref and ref.path in project.main}


def _plain_classes(source: Source) -> set[str]:
    """Java and C# classes that have fields, and nothing else but accessors."""
    if source.language not in ("Java", "C#"):
        return set()
    members = (name.rpartition(".") for name in source.symbols)
    active = {holder for holder, _, member in members if not _ACCESSOR.match(member)}
    return {name for name, s in source.symbols.items() if s.fields and not s.bases} - active


def _is_stored(project: Project, symbol: Symbol, line: list[Ref]) -> bool:
    meta = project.sources[line[0].path].symbols.get(symbol.name + ".Meta")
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
