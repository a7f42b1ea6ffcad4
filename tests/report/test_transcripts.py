"""What the page makes of the transcripts that the relay writes."""

import pytest
from support.runs import cell, run

from aspect_ci import report
from aspect_ci.agents.transcript import Transcript
from aspect_ci.report.page_transcripts import read_transcripts

PATH = "transcripts/one.json"
ASK = {"role": "user", "content": "Fix it."}
ARGUMENTS = '{"command": "ls"}'
SECOND_CALLS = {
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "Fix it.", "cache_control": {}}]},
        {
            "role": "assistant",
            "content": [
                {"type": "text", "text": "Looking."},
                {"type": "tool_use", "id": "1", "name": "sh", "input": {"command": "ls"}},
            ],
        },
        {"role": "user", "content": [{"tool_use_id": "1", "content": [{"text": "a.py"}]}]},
    ],
    "chat": [
        ASK,
        {
            "role": "assistant",
            "content": "Looking.",
            "tool_calls": [{"id": "1", "function": {"name": "sh", "arguments": ARGUMENTS}}],
        },
        {"role": "tool", "tool_call_id": "1", "content": "a.py"},
    ],
    "responses": [
        ASK,
        {"type": "reasoning", "id": "r", "encrypted_content": "x"},
        {"type": "function_call", "call_id": "1", "name": "sh", "arguments": ARGUMENTS},
        {"type": "function_call_output", "call_id": "1", "output": "a.py"},
    ],
}


def write(file, *calls):
    transcript = Transcript()
    for body, reply in calls:
        transcript.add(body, reply)
    file.parent.mkdir(exist_ok=True)
    file.write_text(transcript.text("Finished.", ""), encoding="utf-8")


@pytest.mark.parametrize("api", SECOND_CALLS)
def test_each_api_gives_the_same_steps_once(api, tmp_path):
    key = "input" if api == "responses" else "messages"
    write(tmp_path / PATH, ({key: [ASK]}, "Looking."), ({key: SECOND_CALLS[api]}, "Done."))
    [(_, steps)] = read_transcripts(tmp_path, [PATH])
    assert [(step.title, step.text) for step in steps] == [
        ("User", "Fix it."),
        ("Model", "Looking."),
        ("Calls sh", "command: ls"),
        ("Result", "a.py"),
        ("Model", "Done."),
        ("Finished.", ""),
    ]


def test_many_long_transcripts_share_the_page_and_say_what_is_cut(tmp_path):
    write(tmp_path / PATH, *[({}, f"start {n}{'.' * 9000}end") for n in range(100)])
    _, steps = next(read_transcripts(tmp_path, [PATH] * 3000))
    assert sum(len(step.text) for step in steps) < 11_000
    assert "… 81 steps left out …" in [step.title for step in steps]
    assert steps[-2].text.startswith("start 99") and steps[-2].text.endswith("end")
    assert "characters left out" in steps[0].text


def test_only_sound_transcripts_in_the_runs_own_folder_are_read(tmp_path):
    folder = tmp_path / "run"
    write(folder / "other.json", ({}, "Private."))
    write(folder / PATH, ({}, "Fine."))
    (folder / "transcripts/link.json").symlink_to(folder / "other.json")
    (folder / "transcripts/list.json").write_text("[1]")
    (folder / "transcripts/empty.json").write_text("")
    names = ("link.json", "list.json", "empty.json", "gone.json", "../other.json", "\0")
    paths = [*(f"transcripts/{name}" for name in names), str(folder / "other.json"), PATH]
    assert [path for path, _ in read_transcripts(folder, paths)] == [PATH]


def test_a_page_that_is_written_elsewhere_still_holds_them(tmp_path):
    write(tmp_path / PATH, ({}, "Fine."))
    stored = run([cell(transcript=PATH)])
    report.write_reports(stored, tmp_path / "elsewhere", stored_in=tmp_path)
    assert f'"transcripts":{{"{PATH}"' in (tmp_path / "elsewhere/report.html").read_text("utf-8")
