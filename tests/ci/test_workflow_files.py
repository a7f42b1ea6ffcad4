"""The workflows as text: linters, the separation of powers, and the snippets in the docs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.act import ROOT, SERVICE, TEMPLATES, for_older_tools

ACTIONS = [ROOT / "action.yml", ROOT / "actions/setup/action.yml"]
OWN = sorted(SERVICE.parent.glob("*.yml"))
COPIED = sorted(TEMPLATES.glob("*.yml"))


def check(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_schemas_and_zizmor_accept_the_files_as_they_are(tmp_path):
    tools = Path(sys.executable).parent
    schema = [tools / "check-jsonschema", "--builtin-schema"]
    check(*schema, "vendor.github-actions", *ACTIONS)
    check(*schema, "vendor.github-workflows", *OWN, *COPIED)
    check(tools / "zizmor", "--offline", "--strict-collection", *ACTIONS, *OWN)
    # A user puts a commit in place of v0; a template can't know which.
    for template in COPIED:
        (tmp_path / template.name).write_text(template.read_text().replace("@v0", f"@{'a' * 40}"))
    check(tools / "zizmor", "--offline", "--strict-collection", *tmp_path.glob("*.yml"))


def test_actionlint_accepts_the_workflows_and_what_they_pass(tmp_path):
    """With local paths, it also checks each caller's inputs and secrets."""
    folder = tmp_path / ".github/workflows"
    folder.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    for name in ("action.yml", "actions"):
        (tmp_path / name).symlink_to(ROOT / name)
    for file in (*OWN, *COPIED):
        text = re.sub(r"your_org/aspect-ci/?(.*)@v0", r"./\1", for_older_tools(file.read_text()))
        (folder / f"{'copied-' * (file in COPIED)}{file.name}").write_text(text)
    check("actionlint", cwd=tmp_path)


def powers(part):
    text = yaml.safe_dump(part, width=1000)
    patterns = {
        "key": r"\$\{\{.*(api.key|model.env)",
        "token": r"\$\{\{.*(github|git).token",
        "code": r"ci (try|test|prepare|agents)\b",
    }
    return {name for name, pattern in patterns.items() if re.search(pattern, text, re.IGNORECASE)}


def test_key_code_and_write_token_never_meet():
    steps = yaml.safe_load(ACTIONS[0].read_text())["runs"]["steps"]
    assert {step["name"]: powers(step) for step in steps if powers(step)} == {
        "Plan": {"token"},
        "Ask": {"key"},
        "Try the tasks": {"code"},
        "Answer": {"key"},
        "Test": {"code"},
        "Prepare for agents": {"code"},
        "Agents": {"key", "code"},
        "Report": {"token"},
    }
    workflow = yaml.safe_load(SERVICE.read_text())
    jobs, reads = workflow["jobs"], {"contents": "read"}
    assert "env" not in workflow
    assert {
        name: (powers(job), job.get("permissions"), job.get("cache-mode"))
        for name, job in jobs.items()
    } == {
        "ask": ({"key", "token"}, reads, None),
        "try": ({"code"}, reads, "none"),
        "answer": ({"key"}, reads, None),
        "test": ({"code"}, reads, "none"),
        "agents": ({"key", "code"}, reads, "none"),
        "report": ({"token"}, None, None),
    }
    assert "secrets." not in yaml.safe_dump([jobs["try"], jobs["test"], jobs["report"]])
    assert "actions/checkout" not in yaml.safe_dump(jobs["report"])


def test_a_plan_that_has_expired_does_not_stop_the_step_that_explains_it():
    """download-artifact fails on a name that it can't find, though not on a pattern."""
    jobs = yaml.safe_load(SERVICE.read_text())["jobs"].values()
    steps = [step for job in jobs for step in job["steps"] if "download-" in step.get("uses", "")]
    assert [step.get("continue-on-error") for step in steps if "name" in step["with"]] == [True] * 5


def test_no_expression_is_pasted_into_a_script():
    for file in (*ACTIONS, SERVICE):
        scripts = re.findall(r"\brun: (.*)", file.read_text())
        assert scripts and not any("${{" in script or script in "|>" for script in scripts)


@pytest.mark.parametrize("name", ["pull-request.yml", "nightly.yml", "reviewed.yml"])
def test_this_repository_uses_the_workflows_that_users_copy(name):
    own = re.sub(r"your_org/aspect-ci/(.*)@v0", r"$/\1", (TEMPLATES / name).read_text())
    assert (SERVICE.parent / name).read_text() == own


def test_the_docs_show_the_workflows_that_are_tested():
    def snippets(page):
        blocks = re.findall(r"```ya?ml\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        return {block for block in blocks if "\njobs:" in block}

    tested = {file.read_text() for file in COPIED}
    assert snippets("docs/action.md") == tested
    assert snippets("README.md") <= tested
    for name in ("pull-request.yml", "one-job.yml"):
        assert len((TEMPLATES / name).read_text().splitlines()) == 10
