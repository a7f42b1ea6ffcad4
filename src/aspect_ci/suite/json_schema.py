"""JSON Schemas of the files that users write, for editors."""

import json
from typing import Any, Literal, get_args

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from aspect_ci.common.origin import origin
from aspect_ci.records.model import Agent, Provider
from aspect_ci.suite.schema import Config, RepoConfig, TaskFile

Kind = Literal["config", "task"]


class _AsWritten(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        """An editor takes `3.12` or `1234567` for a number; aspect-ci keeps it as text."""
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def editor_line(kind: Kind) -> str:
    """Empty where it is not known where this version's schemas are published."""
    if not (found := origin()):
        return ""
    address = f"https://raw.githubusercontent.com/{found.repository}/{found.commit}"
    return f"# yaml-language-server: $schema={address}/schemas/{kind}.json\n"


def json_schema(kind: Kind) -> str:
    model = Config if kind == "config" else TaskFile
    schema = model.model_json_schema(schema_generator=_AsWritten)
    if kind == "config":
        short = {
            "type": "string",
            "pattern": f"^({'|'.join([*get_args(Provider), *get_args(Agent)])}):.+",
        }
        schema["$defs"]["ModelSpec"] = {"anyOf": [short, schema["$defs"]["ModelSpec"]]}
        reader = schema["properties"]["reader"]
        reader["anyOf"][0] = {"type": "boolean"}
        models = schema["properties"]["models"]
        one = models.pop("items")
        models["anyOf"] = [{"type": models.pop("type"), "items": one}, one]
        names = get_args(get_args(RepoConfig.model_fields["services"].annotation)[0])
        service = {"enum": list(names)}
        services = schema["$defs"]["RepoConfig"]["properties"]["services"]
        services["anyOf"] = [{"type": "array", "items": service}, service]
    head = {"$schema": _AsWritten.schema_dialect}
    return json.dumps(head | schema, indent=2) + "\n"
