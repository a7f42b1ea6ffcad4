import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from aspect_ci.suite.json_schema import json_schema

ROOT = Path(__file__).parents[2]


def accepts(kind, text):
    schema = json.loads(json_schema(kind))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema).is_valid(yaml.safe_load(text))


@pytest.mark.parametrize("kind", ["config", "task"])
def test_the_published_schemas_are_current(kind):
    published = (ROOT / f"schemas/{kind}.json").read_text()
    assert published == json_schema(kind), "Run `aspect-ci schema --out schemas`."


def test_they_accept_what_people_write_and_catch_mistakes():
    assert accepts("config", (ROOT / "aspect-ci.yaml").read_text())
    assert accepts("task", min(ROOT.glob("tasks/*/*/task.yaml")).read_text())
    assert accepts("task", "{description: Do it, commit: 1234567, files: a.py}")
    repo = "repos: {a: {python: 3.12, kb: A.md, services: postgres, env: {DEBUG: true}}}"
    assert accepts("config", f"models: openai:x\n{repo}")
    assert accepts("config", f"models: [{{provider: openai, model: x}}]\n{repo}")
    assert not accepts("config", f"models: [claude]\n{repo}")
    assert not accepts("config", "repos: {a: {timout: 1}}")
    assert not accepts("config", "repos: {a: {services: [mysql]}}")
    assert not accepts("task", "files: [a.py]")
