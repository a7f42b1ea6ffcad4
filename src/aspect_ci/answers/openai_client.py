"""OpenAI's Responses, Chat Completions and Batch APIs, and servers that imitate them."""

import json
import re
from collections.abc import Sequence
from datetime import datetime

import openai

from aspect_ci.answers.client import NO_KEY, TIMEOUT, Client, Results
from aspect_ci.answers.endpoint import Endpoint
from aspect_ci.answers.failure import Failure, from_error
from aspect_ci.answers.prefixes import Block
from aspect_ci.answers.reply import Ending, Json, Reply, counted
from aspect_ci.answers.request import Request
from aspect_ci.common.store import digest
from aspect_ci.records.answer import Answer

CHAT_ENDINGS: dict[str, Ending] = {
    "stop": "complete",
    "eos": "complete",  # some other servers' word for it
    "eos_token": "complete",
    "stop_sequence": "complete",
    "tool_calls": "complete",  # none is offered, so the text is all there is
    "function_call": "complete",
    "length": "truncated",
    "model_length": "truncated",
    "content_filter": "refused",
}
RESPONSE_ENDINGS: dict[str, Ending] = {
    "completed": "complete",
    "max_output_tokens": "truncated",
    "max_messages": "truncated",
    "content_filter": "refused",
}
_FILE_SECONDS = 7 * 24 * 3600  # a batch's files hold the user's code, so they should not stay


class OpenAIClient(Client):
    sdk_error = openai.APIError
    stream_class = openai.AsyncStream[object]

    def __init__(self, endpoint: Endpoint) -> None:
        sdk = openai.AsyncOpenAI(
            api_key=endpoint.key or NO_KEY, base_url=endpoint.url, timeout=TIMEOUT, max_retries=0
        )
        sdk.organization = sdk.project = sdk.admin_api_key = None  # read from os.environ
        super().__init__(endpoint, sdk)

    async def submit_batch(self, bodies: dict[str, Json], tag: str) -> str:
        url = f"/v1{self.path}"
        lines = [
            json.dumps({"custom_id": key, "method": "POST", "url": url, "body": body})
            for key, body in bodies.items()
        ]
        expiry = {"anchor": "created_at", "seconds": _FILE_SECONDS}
        file = await self.sdk.files.create(
            file=("aspect-ci.jsonl", "\n".join(lines).encode()),
            purpose="batch",
            expires_after=expiry,
        )
        batch = {
            "input_file_id": file.id,
            "endpoint": url,
            "completion_window": "24h",
            "metadata": {"aspect-ci": tag},
            "output_expires_after": expiry,
        }
        return str((await self.post("/batches", batch))["id"])

    async def batches_like(self, tag: str, count: int, since: datetime) -> list[str]:
        return [
            batch["id"]
            for batch in (await self.get("/batches?limit=100"))["data"]
            if (batch.get("metadata") or {}).get("aspect-ci") == tag
        ]

    async def batch_results(self, batch: str) -> Results | None:
        state = await self.get(f"/batches/{batch}")
        if state["status"] not in ("completed", "failed", "expired", "cancelled"):
            return None
        # A batch that fails as a whole has no results. Its requests are asked again, and in the
        # end without a batch, where the provider names the cause for each.
        results: Results = {}
        for file in filter(None, (state.get("output_file_id"), state.get("error_file_id"))):
            results |= await self.read_results(f"/files/{file}/content", self._read_result)
        return results

    def _read_result(self, line: Json) -> Answer:
        if line.get("error"):
            raise from_error(line["error"])
        response = line["response"]
        if response["status_code"] != 200:
            raise from_error(response["body"], response["status_code"])
        reply = Reply()
        self.read_body(response["body"], reply)
        return reply.answer()


class ChatClient(OpenAIClient):
    path = "/chat/completions"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        # Ollama ignores the newer name, and OpenAI's reasoning models reject the older.
        self._limit = "max_tokens" if endpoint.own_server else "max_completion_tokens"
        self._ask_for_usage = True

    def body(self, request: Request, blocks: Sequence[Block]) -> Json:
        body: Json = {
            "model": request.model.model,
            self._limit: request.model.max_tokens,
            "messages": [{"role": "user", "content": request.prompt.text}, *request.later_messages],
        }
        if request.model.effort:
            body["reasoning_effort"] = request.model.effort
        return body

    def streaming(self) -> Json:
        usage = {"stream_options": {"include_usage": True}} if self._ask_for_usage else {}
        return super().streaming() | usage

    def adapt(self, failure: Failure) -> bool:
        if "stream_options" in str(failure):
            self._ask_for_usage = False
        elif re.search(r"use .?max_completion_tokens", str(failure), re.IGNORECASE):
            self._limit = "max_completion_tokens"
        else:
            return False
        return True

    def read_event(self, event: Json, reply: Reply) -> None:
        reply.name(event.get("model"))
        for choice in event.get("choices") or ():
            reply.started = True
            message = choice.get("delta") or choice.get("message") or {}
            reply.add(message.get("content"))
            reply.add(message.get("refusal"))
            reply.refusing |= bool(message.get("refusal"))
            for index, call in enumerate(message.get("tool_calls") or ()):
                function = call.get("function") or {}
                reply.add_tool_call(
                    call.get("index", index), function.get("name"), function.get("arguments")
                )
            if reason := choice.get("finish_reason"):
                reply.end(reason, CHAT_ENDINGS)
        _read_usage(event, "prompt_tokens", "completion_tokens", reply)

    def read_body(self, body: Json, reply: Reply) -> None:
        self.read_event(body, reply)


class ResponsesClient(OpenAIClient):
    path = "/responses"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._steer_cache = not endpoint.own_server

    def body(self, request: Request, blocks: Sequence[Block]) -> Json:
        explicit = self._steer_cache and _takes_breakpoints(request.model.model)
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        content = [
            {"type": "input_text", "text": block.text} | (mark if explicit and block.cache else {})
            for block in blocks
        ]
        messages: list[Json] = [{"role": "user", "content": content}, *request.later_messages]
        body: Json = {
            "model": request.model.model,
            "max_output_tokens": request.model.max_tokens,
            "input": [{"type": "message", **message} for message in messages],
            "store": False,
        }
        if request.model.effort:
            body["reasoning"] = {"effort": request.model.effort}
        if self._steer_cache:
            body["prompt_cache_key"] = digest(blocks[0].text)
        if explicit:  # otherwise every prompt is written, at a surcharge, even if it is used once
            body["prompt_cache_options"] = {"mode": "explicit"}
        return body

    def adapt(self, failure: Failure) -> bool:
        if "prompt_cache" not in str(failure):
            return False
        self._steer_cache = False
        return True

    def read_event(self, event: Json, reply: Reply) -> None:
        match event.get("type"):
            case "response.created" | "response.queued" | "response.in_progress":
                reply.name(event["response"].get("model"))
                return  # these come before the prompt is read
            case "error":
                raise from_error(event)
            case "response.output_text.delta" | "response.refusal.delta":
                reply.add(event["delta"])
            case "response.output_item.done":
                _read_tool_call(event["item"], reply)
            case "response.completed" | "response.incomplete" | "response.failed":
                self.read_body(event["response"], reply)
        reply.started = True

    def read_body(self, body: Json, reply: Reply) -> None:
        reply.name(body.get("model"))
        _read_usage(body, "input_tokens", "output_tokens", reply)
        if body.get("error"):
            raise from_error(body["error"])
        streamed, calls_streamed = bool(reply.parts), bool(reply.tool_calls)
        for item in body.get("output") or ():
            if not calls_streamed:
                _read_tool_call(item, reply)
            for part in item["content"] if item["type"] == "message" else ():
                reply.refusing |= part["type"] == "refusal"
                if not streamed:
                    reply.add(part.get("text") or part.get("refusal"))
        reason = (body.get("incomplete_details") or {}).get("reason")
        reply.end(reason or body["status"], RESPONSE_ENDINGS)


def _read_tool_call(item: Json, reply: Reply) -> None:
    if (kind := item.get("type", "")).endswith("_call"):
        input = item.get("arguments") or item.get("input") or item.get("action") or ""
        text = input if isinstance(input, str) else json.dumps(input)
        reply.add_tool_call(object(), item.get("name") or kind.removesuffix("_call"), text)


def _takes_breakpoints(model: str) -> bool:
    version = re.match(r"gpt-(\d)(?:\.(\d+))?\b", model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def _read_usage(body: Json, input: str, output: str, reply: Reply) -> None:
    if usage := body.get("usage"):
        cache = usage.get(f"{input}_details") or {}
        reply.usage = counted(
            usage.get(input),
            usage.get(output),
            cache.get("cached_tokens"),
            cache.get("cache_write_tokens"),
        )
