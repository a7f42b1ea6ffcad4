"""Compatible servers bend every format a little. A whole answer is read, and paid for once."""

import json

import pytest
from support.asking import CHAT, CLAUDE, GPT, changed, requests_for
from support.fake_model_wire import Chat, Says, Tokens

TEXT = "The answer."
WHOLE = Chat("m", Says(TEXT), Tokens(12, 3)).whole()


def replacing(old, new):
    def bend(events):
        assert old in json.dumps(events)
        return json.loads(json.dumps(events).replace(old, new))

    return bend


no_reason = replacing('"finish_reason": "stop"', '"finish_reason": null')
PARTS = json.dumps([{"type": "thinking", "thinking": []}, {"type": "text", "text": TEXT}])
BENDS = {
    "no stream": (CHAT, lambda events: WHOLE),
    "parts": (CHAT, replacing(json.dumps(TEXT), PARTS)),
    "capitals": (CHAT, replacing('"stop"', '"STOP"')),
    "another API's reason": (CHAT, replacing('"stop"', '"end_turn"')),
    "no reason": (CHAT, no_reason),
    "no [DONE]": (CHAT, lambda events: events[:-1]),
    "rubbish after the end": (CHAT, lambda events: [*events[:-1], "{oh"]),
    "blank events": (CHAT, lambda events: ["", "null", *events]),
    "counts as text": (CHAT, replacing('"completion_tokens": 3', '"completion_tokens": "3.0"')),
    "the message again": (
        CHAT,
        replacing('"delta": {}', f'"delta": {{}}, "message": {{"content": "{TEXT}"}}'),
    ),
    "unnamed events": (CLAUDE, lambda events: list(map(json.dumps, events))),
    "no stop reason": (CLAUDE, replacing('"end_turn"', "null")),
    "no deltas": (GPT, lambda events: events[-1:]),
    "no output at the end": (GPT, replacing('"output": [{', '"output": null, "other": [{')),
}


@pytest.mark.parametrize("name", BENDS)
def test_a_whole_answer_is_complete(server, run, name):
    model, server.bend = BENDS[name]
    server.reply = lambda _: TEXT
    [answer] = run(requests_for(model)).answers
    assert (answer.text, answer.ending, answer.usage.output) == (TEXT, "complete", 3)
    assert len(server.requests) == 1


def test_with_no_reason_the_count_says_whether_it_was_cut_off(server, run):
    server.reply, server.bend = lambda _: TEXT + "!", no_reason
    assert run(requests_for(changed(CHAT, max_tokens=3))).endings == ["truncated"]
    server.count_tokens = False
    [answer] = run(requests_for(CHAT)).answers
    assert answer.ending == "missing" and "whether the answer is whole" in answer.reason
    assert len(server.requests) == 1 + 2
