"""A scripted model for real agents: it has each make one given change, in the agent's own way."""

import json
from dataclasses import dataclass

from support import fake_model_wire as wire
from support.fake_models import FakeModels, Says

DONE = "The change is made."
_RESULTS = ('"tool_result"', '"function_call_output"', '"custom_tool_call_output"')


@dataclass(frozen=True)
class Uses(Says):
    """`text` is the tool's input."""

    tool: str = ""


class _ToolUse(wire.Messages):
    def whole(self):
        block = {"type": "tool_use", "id": "toolu_1", "name": self.says.tool}
        block["input"] = json.loads(self.says.text)
        return super().whole() | {"content": [block], "stop_reason": "tool_use"}

    def events(self, body, size):
        opening, _, closing = wire.Messages(self.model, self.says, self.tokens).events(body, size)
        closing[0]["delta"]["stop_reason"] = "tool_use"
        block = self.whole()["content"][0] | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": self.says.text}
        middle = [
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
        ]
        return opening, middle, closing


class _ChatCall(wire.Chat):
    def whole(self):
        whole = super().whole()
        function = {"name": self.says.tool, "arguments": self.says.text}
        call = {"id": "call_1", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        whole["choices"][0] |= {"message": message, "finish_reason": "tool_calls"}
        return whole

    def events(self, body, size):
        opening, _, closing = super().events(body, size)
        parts = [{"name": self.says.tool}, *({"arguments": text} for text in self.pieces(size))]
        middle = [self._chunk({"tool_calls": [{"index": 0, "function": part}]}) for part in parts]
        return opening, middle, closing


class _FunctionCall(wire.Responses):
    def whole(self):
        item = {"id": "fc_1", "call_id": "call_1", "name": self.says.tool, "status": "completed"}
        if self.says.tool == "exec":
            item |= {"type": "custom_tool_call", "input": self.says.text}
        else:
            item |= {"type": "function_call", "arguments": self.says.text}
        return super().whole() | {"output": [item]}

    def events(self, body, size):
        opening, _, closing = wire.Responses(self.model, self.says, self.tokens).events(body, size)
        closing[1]["response"] = self.whole()
        [closing[0]["item"]] = self.whole()["output"]
        return opening[:1], [], closing


class CallingModels(FakeModels):
    """`reply` may also return a `Uses`."""

    def _rendered(self, call, says):
        if not isinstance(says, Uses):
            return super()._rendered(call, says)
        kind = {"messages": _ToolUse, "chat": _ChatCall, "responses": _FunctionCall}[call.api]
        return kind(call.model, says, call.tokens)


class ToolModels(CallingModels):
    """Agents with a shell are told to run `script`. Others get `edits` as the answer's text."""

    def __init__(self, script, edits):
        super().__init__()
        self.script, self.edits = script, edits
        self.skill = None  # to load instead, for an agent that has a tool for it

    def _decide(self, call):
        sent = json.dumps(call.body)
        if any(f'"type": {kind}' in sent for kind in _RESULTS):
            return Says(DONE)
        if self.skill and '"name": "Skill"' in sent:
            return Uses(json.dumps({"skill": self.skill}), tool="Skill")
        if '"name": "Bash"' in sent:
            return Uses(json.dumps({"command": self.script}), tool="Bash")
        arguments = json.dumps({"cmd": self.script, "yield_time_ms": 30_000})
        if '"name": "exec_command"' in sent:
            return Uses(arguments, tool="exec_command")
        if '"name": "exec"' in sent:
            return Uses(f"text(await tools.exec_command({arguments}))", tool="exec")
        return Says(self.edits)
