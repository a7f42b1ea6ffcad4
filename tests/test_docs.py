"""The manual's examples, links, commands and options are the product's."""

import re
from pathlib import Path

import pytest
import typer.main
from support.shop import FIX

from aspect_ci.cli import build_app
from aspect_ci.records.model import ModelSpec
from aspect_ci.records.rules import Rule
from aspect_ci.suite.rules_file import RulesFile
from aspect_ci.suite.schema import ArmConfig, Config, RepoConfig, TaskFile
from aspect_ci.suite.yaml_file import parse_model, parse_yaml

ROOT = Path(__file__).parents[1]
PAGES = {
    str(p.relative_to(ROOT)): p.read_text() for p in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
COMMANDS = typer.main.get_command(build_app()).commands
each_page = pytest.mark.parametrize("page", sorted(PAGES))


def yaml_blocks(page):
    return re.findall(r"^```yaml\n(.*?)^```", PAGES[page], re.S | re.M)


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`(?!\])", "", PAGES[page], flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target.read_text()), f"{path}#{anchor}"


@each_page
def test_commands_and_their_options_exist(page):
    for name, rest in re.findall(r"(?:^|`|bin/)aspect-ci ([a-z]+)([^`\n#|&]*)", PAGES[page], re.M):
        if name in COMMANDS:
            known = {o for p in COMMANDS[name].params for o in (*p.opts, *p.secondary_opts)}
            assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, (name, rest)
        else:  # a sentence that starts with the project's name
            assert f"`aspect-ci {name}" not in PAGES[page]


@each_page
def test_config_and_task_examples_are_valid(page):
    for block in yaml_blocks(page):
        data = parse_yaml(block.encode(), page)
        if "jobs" in data or "hooks:" in block:  # tests/ci runs the workflows
            continue
        if isinstance(data, list):
            parse_model(block.encode(), page, RulesFile)
        elif "description" in data:
            parse_model(block.encode(), page, TaskFile)
        elif data.keys() <= RepoConfig.model_fields.keys():
            parse_model(block.encode(), page, RepoConfig)
        else:
            whole = block if "repos" in data else block + "repos: {shop: {}}"
            parse_model(whole.encode(), page, Config)


def test_every_setting_and_command_is_in_the_manual():
    manual = "".join(PAGES.values())
    kinds = (Config, RepoConfig, ArmConfig, TaskFile, ModelSpec, Rule)
    names = {name for kind in kinds for name in kind.model_fields}
    names |= {name for name, command in COMMANDS.items() if not command.hidden}
    assert {
        name for name in names if not re.search(rf"(`|^|aspect-ci ){name}\b", manual, re.M)
    } == set()


def test_the_configuration_pages_examples_run(shop):
    config, task = yaml_blocks("docs/configuration.md")[:2]
    template = (ROOT / "src/aspect_ci/prompts/default.md").read_text()
    shop.commit(
        {
            "aspect-ci.yaml": config,
            "tasks/shop/discount/task.yaml": task,
            "kb/prompt.md": template,
            "kb/shop/notes.md": "Prices are in cents.\n",
        }
    )
    answers = shop.folder / "answers/shop/discount"
    answers.mkdir(parents=True)
    for arm in ("baseline", "kb"):
        (answers / f"{arm}.md").write_text(FIX)
    run = shop.run("--answers", shop.folder / "answers")
    assert [cell.status for cell in run.cells] == ["resolved"] * 6
