import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspect_ci.agents.activity import Activity
from aspect_ci.agents.code_mode import commands_in
from aspect_ci.records.answer import Exchange, ToolCall

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
CODEX_TOOLS = {"input": [{"tools": [{"name": "functions", "tools": [{"name": "exec"}]}]}]}


def activity_of(agent, body, text="", *calls):
    activity = Activity(agent)
    activity.add(body, Exchange(200, "", b"", text, tool_calls=calls))
    return activity.commands, activity.skills


@pytest.mark.parametrize(
    "script, commands",
    [
        ("text(await tools.exec_command({cmd: 'ls', workdir: '/a'}))", ["ls"]),
        (
            "Promise.all([tools.exec_command({cmd:`a\\`b`}), tools.exec_command({cmd:'c'})])",
            ["a`b", "c"],
        ),
        ("const all = ['a', 'b']; all.map(cmd => tools.exec_command({cmd}))", ["a", "b"]),
        ("for (const c of ['a', /* then */ 'b']) await tools.exec_command({cmd: c})", ["a", "b"]),
        ("const o = {cmd: 'a'}; await tools.exec_command(o)", ["a"]),
        ("await tools.apply_patch(`+tools.exec_command({cmd: 'rm'})`)", []),
        ("await tools.exec_command({cmd: `cat ${name}`})", None),
        ("let c = 'a'; c += ' b'; await tools.exec_command({cmd: c})", None),
        ("const a = b, b = a; tools.exec_command({cmd: a})", None),
    ],
)
def test_commands_in_a_script_of_codex(script, commands):
    assert commands_in(script) == commands


@quick
@given(st.text(), st.booleans())
def test_any_command_comes_back_as_it_was_written(command, ascii):
    literal = json.dumps({"cmd": command}, ensure_ascii=ascii)
    assert commands_in(f"tools.exec_command({literal})") == [command]


def test_one_computed_command_makes_the_list_unknown():
    call = ToolCall("exec", "tools.exec_command({cmd: 'cat ' + root + '/tax/SKILL.md'})")
    assert activity_of("codex", CODEX_TOOLS, "", call) == (None, ("tax",))
    assert activity_of("codex", CODEX_TOOLS) == ((), ())


def test_an_agent_with_no_shell_tool_that_we_know_has_no_lists():
    assert activity_of("command", {"tools": [{"name": "act"}]}, "```sh\nls\n```") == (None, None)


def test_aiders_model_proposes_commands_in_its_text():
    text = (
        "a.sh\n```bash\n<<<<<<< SEARCH\n=======\nrm x\n>>>>>>> REPLACE\n```\n```bash\npytest\n```"
    )
    assert activity_of("aider", {}, text) == (("pytest",), None)
