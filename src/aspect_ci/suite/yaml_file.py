"""Reads a YAML file into a pydantic model, with errors that name the file, field and remedy."""

import difflib
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import yaml
from pydantic import BaseModel, ValidationError

from aspect_ci.common.errors import InputError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

MAX_SIZE = 1 << 20
MAX_DEPTH = 20
MAX_VALUES = 100_000  # with aliases expanded
_BLANK_IN: dict[str, object] = {"repos": {}, "arms": {}, "env": ""}
M = TypeVar("M", bound=BaseModel)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves scalars as they were typed, so `1234e56`, `0123` and `3.10` keep their meaning.

    pydantic then makes numbers of the fields that are numbers.
    """

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in found if tag.endswith((":null", ":merge"))]
        for first, found in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f'"{key.value}" appears twice; keep one'
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _check_shape(data: bytes) -> None:
    """Counts on the parser's events, before anything is built or expanded."""
    sizes: dict[str, int] = {}
    open_: list[tuple[str | None, int]] = []
    values = 0
    for event in yaml.parse(data, _Loader):
        if isinstance(event, yaml.AliasEvent):
            still_open = any(anchor == event.anchor for anchor, _ in open_)
            values += MAX_VALUES if still_open else sizes.get(event.anchor or "", 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            open_.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_.pop()
            sizes[anchor or ""] = values + 1 - before
        values += 1
        if len(open_) > MAX_DEPTH or values > MAX_VALUES:
            raise yaml.MarkedYAMLError(
                problem=f"the limits are {MAX_DEPTH} levels and {MAX_VALUES:,} values, with "
                "aliases expanded; simplify it",
                problem_mark=cast(yaml.Mark, event.start_mark),
            )


def read_limited(file: Path) -> bytes:
    """No more than it takes to see that a file is too large."""
    with file.open("rb") as opened:
        return opened.read(MAX_SIZE + 1)


def parse_yaml(data: bytes, name: str) -> Any:
    """Every scalar but null comes back as text."""
    if len(data) > MAX_SIZE:
        raise InputError(f"{name}: larger than the limit of {MAX_SIZE >> 20} MB. Shorten it.")
    try:
        _check_shape(data)
        return yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        near = b"".join(data.splitlines()[line : line + 1])
        hint = ""
        if near.lstrip(b" ").startswith(b"\t"):
            hint = " Indent with spaces, not tabs."
        elif "\xa0".encode() in data:
            hint = " The file holds no-break spaces, as copied text does; use plain ones."
        elif near.startswith(b"```"):
            hint = " Remove the code fence."
        elif "mapping values" in str(error) or b"*" in near or b"\\" in near:
            hint = " Put text that holds `: `, `*` or `\\` in single quotes."
        raise InputError(f"{name}, line {line + 1}: {error.problem}.{hint}") from None
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{name}: {cause}. Save it as plain YAML in UTF-8.") from None


def _keys_at(schema: dict[str, Any], place: tuple[int | str, ...]) -> list[str]:
    """The keys that the schema allows in the mapping at `place`."""
    nodes = [schema]
    for step in (*place, None):
        for node in nodes:  # grows as references and alternatives unfold
            nodes += node.get("anyOf", [])
            nodes += [schema["$defs"][node["$ref"].rpartition("/")[2]]] if "$ref" in node else []
        if step is not None:
            inner = [
                node.get("properties", {}).get(step)
                or node.get("items")
                or node.get("additionalProperties")
                for node in nodes
            ]
            nodes = [node for node in inner if isinstance(node, dict)]
    return [key for node in nodes for key in node.get("properties", {})]


def did_you_mean(word: str, known: list[str]) -> str:
    lower = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower(), lower, 1):
        return f'Did you mean "{lower[close[0]]}"?'
    return f"Choose from: {', '.join(known[:30])}." if known else ""


def _explain(error: "ErrorDetails", kind: type[BaseModel]) -> str:
    place = error["loc"]
    if error["type"] == "extra_forbidden":
        known = _keys_at(kind.model_json_schema(), place[:-1])
        text = f"unknown key. {did_you_mean(str(place[-1]), known)}"
    elif error["type"] == "missing":
        text = "is required. Add it."
    elif error["type"] in ("model_type", "dict_type"):
        text = "should be a mapping, with one `key: value` on each line."
    elif error["type"] == "tuple_type":
        text = "should be a list, such as [a, b]."
    else:
        text = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        given = error["input"]
        text += f', not "{given[:60]}".' if isinstance(given, str) and given not in text else "."
    field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return f"{field.lstrip('.') or 'the file'}: {text}"


def _without_empty(value: Any, blank: object = None) -> Any:
    """A key with nothing after it has its default. A name with nothing after it is `blank`."""
    if isinstance(value, dict):
        filled = {key: blank if item is None else item for key, item in value.items()}
        return {
            key: _without_empty(item, None if blank is not None else _BLANK_IN.get(key))
            for key, item in filled.items()
            if item is not None
        }
    return [_without_empty(item) for item in value] if isinstance(value, list) else value


def parse_model(data: bytes, name: str, kind: type[M]) -> M:
    try:
        return kind.model_validate(_without_empty(parse_yaml(data, name) or {}))
    except ValidationError as error:
        # An entry that fails makes its list look empty as well.
        found = [e for e in error.errors() if e["type"] != "too_short" or not e["input"]]
        lines = [f"{name}: {_explain(detail, kind)}" for detail in found[:10]]
        raise InputError("\n".join(lines)) from None


def find_entry(folder: Path, *names: str) -> Path | None:
    """The entry of `folder` that has one of these names, in any letter case."""
    found = (
        sorted(e for e in folder.iterdir() if e.name.lower() in names) if folder.is_dir() else []
    )
    if len(found) > 1:
        raise InputError(f"{folder}: has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None
