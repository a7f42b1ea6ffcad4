"""Anthropic's Messages and Message Batches APIs."""

import json
from collections.abc import Sequence
from datetime import datetime

import anthropic

from aspect_ci.answers.anthropic_sdks import sdk_for
from aspect_ci.answers.client import TIMEOUT, ApiClient, Results
from aspect_ci.answers.endpoint import Endpoint
from aspect_ci.answers.failure import Failure, from_error
from aspect_ci.answers.prefixes import PromptBlock
from aspect_ci.answers.reply import Json, Reply, count, counted
from aspect_ci.answers.request import Request
from aspect_ci.records.answer import Answer, Usage

_BATCHES = "/v1/messages/batches"


class AnthropicClient(ApiClient):
    sdk_error = anthropic.APIError
    stream_class = anthropic.AsyncStream[object]
    path = "/v1/messages"

    def __init__(self, endpoint: Endpoint) -> None:
        sdk, login_errors = sdk_for(endpoint, timeout=TIMEOUT)
        super().__init__(endpoint, sdk)
        self.login_errors = login_errors

    def body(self, request: Request, blocks: Sequence[PromptBlock], limit: int) -> Json:
        content = [
            {"type": "text", "text": block.text}
            | ({"cache_control": {"type": "ephemeral"}} if block.cache else {})
            for block in blocks
        ]
        body: Json = {
            "model": request.model.model,
            "max_tokens": limit,
            "messages": [{"role": "user", "content": content}, *request.later_messages],
        }
        if request.model.effort:
            body["output_config"] = {"effort": request.model.effort}
        return body

    def read_event(self, event: Json, reply: Reply) -> None:
        match event.get("type"):
            case "message_start":
                _read_message(event["message"], reply)
                reply.usage = reply.usage and reply.usage.model_copy(update={"output": 0})
                reply.started = True
            case "content_block_start" if event["content_block"]["type"] == "text":
                reply.add(event["content_block"].get("text"))
            case "content_block_delta" if event["delta"]["type"] == "text_delta":
                reply.add(event["delta"]["text"])
            case "content_block_start" if event["content_block"]["type"] == "tool_use":
                _read_tool_use(event.get("index"), event["content_block"], reply)
            case "content_block_delta" if event["delta"]["type"] == "input_json_delta":
                reply.add_tool_call(event.get("index"), None, event["delta"]["partial_json"])
            case "message_delta":
                usage = event.get("usage") or {}
                reply.usage = _usage(usage, reply.usage) if "output_tokens" in usage else None
                if reason := event["delta"].get("stop_reason"):
                    reply.end(reason)
            case "message_stop":
                reply.end_of_stream()

    def read_body(self, body: Json, reply: Reply) -> None:
        _read_whole(body, reply)

    async def submit_batch(self, bodies: dict[str, Json], tag: str) -> str:
        requests = [{"custom_id": key, "params": body} for key, body in bodies.items()]
        return str((await self.post(_BATCHES, {"requests": requests}))["id"])

    async def batches_like(self, tag: str, count: int, since: datetime) -> list[str]:
        # A batch here can carry no tag. A wrong guess is harmless: its results have other ids.
        return [
            batch["id"]
            for batch in (await self.get(f"{_BATCHES}?limit=100"))["data"]
            if sum(batch["request_counts"].values()) == count
            and datetime.fromisoformat(batch["created_at"]) >= since
        ]

    async def batch_results(self, batch: str) -> Results | None:
        if (await self.get(f"{_BATCHES}/{batch}"))["processing_status"] != "ended":
            return None
        # Not `results_url`, which behind a gateway names a host that the key is not meant for.
        return await self.read_results(f"{_BATCHES}/{batch}/results", _read_result)


def _read_result(line: Json) -> Answer:
    result = line["result"]
    if result["type"] == "errored":
        raise from_error(result["error"])
    if result["type"] != "succeeded":
        raise Failure("outage", f"its batch was {result['type']}")
    reply = Reply()
    _read_whole(result["message"], reply)
    return reply.answer()


def _read_whole(message: Json, reply: Reply) -> None:
    _read_message(message, reply)
    if reason := message.get("stop_reason"):
        reply.end(reason)


def _read_message(message: Json, reply: Reply) -> None:
    reply.name(message.get("model"))
    reply.usage = _usage(message.get("usage") or {}, None)
    for index, block in enumerate(message.get("content") or ()):
        if block["type"] == "text":
            reply.add(block["text"])
        elif block["type"] == "tool_use":
            _read_tool_use(index, block, reply)


def _read_tool_use(index: object, block: Json, reply: Reply) -> None:
    input = block.get("input")  # in a stream it starts empty
    reply.add_tool_call(index, block.get("name"), json.dumps(input) if input else None)


def _usage(usage: Json, earlier: Usage | None) -> Usage | None:
    """Counts are cumulative, a later event may leave some out, and `input_tokens` is uncached."""
    before = earlier or Usage(input=0, output=0)
    read = count(usage.get("cache_read_input_tokens")) or before.cache_read
    write = count(usage.get("cache_creation_input_tokens")) or before.cache_write
    plain = (
        count(usage.get("input_tokens")) or before.input - before.cache_read - before.cache_write
    )
    for_an_hour = count((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"))
    output = count(usage.get("output_tokens")) or before.output
    return counted(plain + read + write, output, read, write, for_an_hour or before.cache_write_1h)
