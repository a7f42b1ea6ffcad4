"""What `aspect-ci rules` lists and saves, and how `validate` proves written rules."""

import os
from collections.abc import Sequence

import yaml

from aspect_ci.common.errors import InputError, Unavailable
from aspect_ci.common.store import write_atomically
from aspect_ci.common.text import decode_strictly, encode
from aspect_ci.pipeline.aiming.reading import probe_task, with_whole_kb
from aspect_ci.pipeline.plan import Plan
from aspect_ci.pipeline.rule_checks import Unchecked, command_result
from aspect_ci.pipeline.source import ask_with_key, bill_of, source_for
from aspect_ci.records.rules import ActiveRule, Example, Probe
from aspect_ci.records.suite import Repo
from aspect_ci.report.numbers import dollars
from aspect_ci.rules.checks import Checked, check, combined, disproof, files_concerned
from aspect_ci.rules.evidence import Evidence
from aspect_ci.rules.patterns import BadPattern, matching_paths
from aspect_ci.sandbox.workers import WorkerFailed
from aspect_ci.suite import Project
from aspect_ci.suite.json_schema import editor_line
from aspect_ci.suite.rules_file import rules_file, rules_yaml
from aspect_ci.suite.yaml_file import parse_yaml
from aspect_ci.testing import Tester


async def read_rules(plan: Plan) -> tuple[list[Repo], list[str]]:
    """Each repo with the reader's rules and probes beside the written ones, and notes."""
    if not plan.suite.reader:
        return list(plan.suite.repos), []
    notes: list[str] = []
    async with source_for(plan) as source:
        ask = ask_with_key(plan, source)
        repos = [await with_whole_kb(plan, repo, ask, notes) for repo in plan.suite.repos]
    if spent := bill_of(source).spent:
        notes.append(f"The reader cost {dollars(spent)}.")
    return repos, notes


def save_rules(project: Project, repo: Repo) -> str:
    """Adds the reader's rules and probes, and leaves what the user has written as it is."""
    file = rules_file(project, repo.name)
    name = os.path.relpath(file, project.root)
    new = [rule for rule in repo.rules if not rule.written]
    if new:
        old = decode_strictly(file.read_bytes(), name) if file.is_file() else ""
        text = f"{old.rstrip()}\n{rules_yaml(new)}".lstrip("\n")
        try:
            whole = len(parse_yaml(text.encode(), name)) == len(repo.rules)
        except InputError:
            whole = False
        if not whole:
            raise InputError(f"{name}: can't add to it. Start each rule with `- id:`, unindented.")
        write_atomically(file, encode(text))
    ids = {rule.id for rule in repo.rules}
    probes = [t for t in repo.tasks if not t.file.is_absolute() and ids.issuperset(t.rules)]
    for probe in probes:
        fields = {
            "description": probe.description,
            "files": list(probe.files),
            "rules": list(probe.rules),
        }
        text = editor_line("task") + yaml.safe_dump(fields, sort_keys=False, allow_unicode=True)
        write_atomically(file.parent / probe.file, encode(text))
    return f"Added {len(new)} rules to {name}, and {len(probes)} probes beside it."


async def prove_rule(tester: Tester, repo: Repo, rule: ActiveRule) -> tuple[str, str]:
    """Its verdict, and why."""
    try:
        if rule.paths and not matching_paths(rule.paths, repo.tree.blobs):
            return "unproven", "Its `paths` match no file of the repo."
        if rule.judge:
            return "unproven", "A model judges it."
        fault = await _command_disproof(tester, repo, rule) if rule.command else disproof(rule)
    except (BadPattern, Unchecked) as error:
        fault = str(error)
    except WorkerFailed as error:
        raise Unavailable(str(error)) from None
    if fault:
        return "unsound", f"{fault[0].upper()}{fault[1:]}."
    if rule.follows and rule.violates:
        return "sound", ""
    return "unproven", "Give it examples, in `follows` and `violates`."


async def _command_disproof(tester: Tester, repo: Repo, rule: ActiveRule) -> str:
    """An example's text is the whole of each file."""
    task = probe_task(repo, Probe(id=rule.id, description=rule.says), rule.id, (rule.id,))

    async def result(example: Example) -> Checked:
        evidence = Evidence.of_example(example)
        results = [check(rule, evidence)]
        if paths := files_concerned(rule, evidence):
            files = {path: encode(text) for path, text in example.files.items()}
            results.append(await command_result(tester, rule, task, files, paths))
        return combined(results)

    wanted: Sequence[tuple[str, Sequence[Example]]] = (
        ("follows", rule.follows),
        ("violates", rule.violates),
    )
    for key, examples in wanted:
        for number, example in enumerate(examples, 1):
            if ((await result(example)).compliance == "violated") != (key == "violates"):
                return f"it gets example {number} of `{key}` wrong"
    return ""
