"""OpenAI's Responses, Chat Completions and Batch APIs, and servers that imitate them."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import openai

from aspect_ci.answers.client import NO_KEY, TIMEOUT, ApiClient, Results
from aspect_ci.answers.endpoint import Endpoint
from aspect_ci.answers.failure import Failure, from_error
from aspect_ci.answers.prefixes import PromptBlock
from aspect_ci.answers.reply import Json, Reply, count, counted
from aspect_ci.answers.request import Request
from aspect_ci.common.store import digest
from aspect_ci.records.answer import Answer

_FILE_SECONDS = 7 * 24 * 3600  # a batch's files hold the user's code, so they should not stay


class OpenAIClient(ApiClient):
    sdk_error = openai.APIError
    stream_class = openai.AsyncStream[object]

    def __init__(self, endpoint: Endpoint) -> None:
        options: Json = {"timeout": TIMEOUT, "max_retries": 0}
        options["azure_ad_token" if endpoint.key_is_token else "api_key"] = endpoint.key or NO_KEY
        sdk: openai.AsyncOpenAI
        if endpoint.provider != "azure":
            sdk = openai.AsyncOpenAI(base_url=endpoint.url, **options)
        elif (version := endpoint.settings["OPENAI_API_VERSION"] or "v1") not in ("v1", "preview"):
            sdk = openai.AsyncAzureOpenAI(
                azure_endpoint=endpoint.url, api_version=version, **options
            )
        else:
            url = f"{endpoint.url}/openai/v1"
            sdk = openai.AsyncAzureOpenAI(base_url=url, api_version=version, **options)
            self.path = self.path.lstrip("/")  # or the SDK puts a deployment in it, as of old
        sdk.organization = sdk.project = sdk.admin_api_key = None  # read from os.environ
        super().__init__(endpoint, sdk)
        if not endpoint.own_server:  # a project's own default may cost double
            self.always = {"service_tier": "default"}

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
    streaming = {"stream": True, "stream_options": {"include_usage": True}}

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        # Ollama ignores the newer name, and OpenAI's reasoning models reject the older.
        self._limit = "max_tokens" if endpoint.own_server else "max_completion_tokens"

    def body(self, request: Request, blocks: Sequence[PromptBlock], limit: int) -> Json:
        body: Json = {
            "model": request.model.model,
            self._limit: limit,
            "messages": [{"role": "user", "content": request.prompt.text}, *request.later_messages],
        }
        if request.model.effort:
            body["reasoning_effort"] = request.model.effort
        return body

    def adapted(self, body: Json, headers: Mapping[str, str]) -> tuple[Json, Mapping[str, str]]:
        if self._limit != "max_tokens":
            body = {self._limit if name == "max_tokens" else name: v for name, v in body.items()}
        return super().adapted(body, headers)

    def adapt(self, failure: Failure, body: Json, headers: Mapping[str, str]) -> bool:
        if "max_tokens" in body and re.search(r"(?i)use .?max_completion_tokens", str(failure)):
            self._limit = "max_completion_tokens"
            return True
        return super().adapt(failure, body, headers)

    def read_event(self, event: Json, reply: Reply) -> None:
        reply.name(event.get("model"))
        for choice in event.get("choices") or ():
            reply.started = True
            # Some servers repeat the whole message beside their last delta.
            whole = None if reply.size else choice.get("message")
            message = choice.get("delta") or whole or {}
            reply.add(_text_of(message.get("content")))
            reply.add(message.get("refusal"))
            reply.refusing |= bool(message.get("refusal"))
            for index, call in enumerate(message.get("tool_calls") or ()):
                function = call.get("function") or {}
                reply.add_tool_call(
                    call.get("index", index), function.get("name"), function.get("arguments")
                )
            if reason := choice.get("finish_reason"):
                reply.end(reason)
        _read_usage(event, "prompt_tokens", "completion_tokens", reply)

    def read_body(self, body: Json, reply: Reply) -> None:
        self.read_event(body, reply)


class ResponsesClient(OpenAIClient):
    path = "/responses"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._steer_cache = not endpoint.own_server

    def body(self, request: Request, blocks: Sequence[PromptBlock], limit: int) -> Json:
        explicit = self._steer_cache and _takes_breakpoints(request.model.model)
        mark = {"prompt_cache_breakpoint": {"mode": "explicit"}}
        content = [
            {"type": "input_text", "text": block.text} | (mark if explicit and block.cache else {})
            for block in blocks
        ]
        messages: list[Json] = [{"role": "user", "content": content}, *request.later_messages]
        body: Json = {
            "model": request.model.model,
            "max_output_tokens": limit,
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

    def adapt(self, failure: Failure, body: Json, headers: Mapping[str, str]) -> bool:
        if failure.kind != "rejected" or "prompt_cache" not in str(failure):
            return super().adapt(failure, body, headers)
        self._steer_cache = False
        return True

    def read_event(self, event: Json, reply: Reply) -> None:
        match event.get("type"):
            case "response.created" | "response.queued" | "response.in_progress":
                reply.name(event["response"].get("model"))
                return  # these come before the prompt is read
            case "response.output_text.delta" | "response.refusal.delta":
                reply.add(event["delta"])
            case "response.output_item.done":
                _read_tool_call(event["item"], reply)
            case "response.completed" | "response.incomplete" | "response.failed":
                status = {"status": event["type"].removeprefix("response.")}
                self.read_body(event["response"] | status, reply)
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
            for part in (item.get("content") or ()) if item.get("type") == "message" else ():
                reply.refusing |= part["type"] == "refusal"
                if not streamed:
                    reply.add(part.get("text") or part.get("refusal"))
        reason = (body.get("incomplete_details") or {}).get("reason") or body["status"]
        if reason == "completed":  # which llama.cpp also says of an answer that it cut off
            reply.end_by_count()
        else:
            reply.end(reason)


def _read_tool_call(item: Json, reply: Reply) -> None:
    if (kind := item.get("type", "")).endswith("_call"):
        input = item.get("arguments") or item.get("input") or item.get("action") or ""
        text = input if isinstance(input, str) else json.dumps(input)
        reply.add_tool_call(object(), item.get("name") or kind.removesuffix("_call"), text)


def _takes_breakpoints(model: str) -> bool:
    version = re.match(r"gpt-(\d)(?:\.(\d+))?\b", model)
    return version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)


def _text_of(content: str | list[Json] | None) -> str | None:
    """Some servers send parts, with the model's thinking among them."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return content


def _read_usage(body: Json, input_name: str, output_name: str, reply: Reply) -> None:
    usage = body.get("usage")
    if not isinstance(usage, dict) or usage.get(output_name) is None:
        return
    input, output = count(usage.get(input_name)), count(usage[output_name])
    # xAI and Gemini leave thinking out of the output, and bill it all the same.
    thinking = count((usage.get(f"{output_name}_details") or {}).get("reasoning_tokens"))
    if total := count(usage.get("total_tokens")):
        output = max(output, total - input)
    if thinking > output:
        output += thinking
    cache, tier = usage.get(f"{input_name}_details") or {}, str(body.get("service_tier") or "")
    read, write = count(cache.get("cached_tokens")), count(cache.get("cache_write_tokens"))
    reply.usage = counted(input, output, read, write, tier="" if tier == "default" else tier)
