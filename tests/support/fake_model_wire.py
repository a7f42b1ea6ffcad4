"""The providers' formats and prompt-cache rules, for `fake_models`."""

import hashlib
import json
import re
import time
from dataclasses import dataclass, replace

APIS = {"/v1/messages": "messages", "/v1/chat/completions": "chat", "/v1/responses": "responses"}


@dataclass(frozen=True)
class Says:
    text: str
    ending: str = "complete"  # truncated, refused, or a reason in the provider's own words
    thinking: str = ""


@dataclass(frozen=True)
class Tokens:
    input: int  # with both kinds of cached token
    output: int
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0


def tokens_in(characters):
    return -(-characters // 4)


def _messages(body):
    """Each message as a list of blocks."""
    messages = body.get("messages") or body["input"]
    if isinstance(messages, str):
        messages = [{"content": messages}]
    contents = [body.get("system") or body.get("instructions")]
    contents += [message.get("content") for message in messages]
    return [[{"text": c}] if isinstance(c, str) else c for c in contents if c is not None]


def prompt_text(body):
    return "\n\n".join("".join(b.get("text", "") for b in blocks) for blocks in _messages(body))


def objection(body):
    """Why the real service would reject this request."""
    blocks = [block for message in _messages(body) for block in message]
    if any("text" in block and not block["text"].strip() for block in blocks):
        return "text content blocks must contain non-whitespace text"
    if sum("cache_control" in block for block in blocks) > 4:
        return "at most 4 blocks with cache_control may be provided"
    if "extra_body" in body:
        return "extra_body: Extra inputs are not permitted"
    if body.get("thinking", {}).get("budget_tokens", 0) >= (limit_of(body) or 1):
        return "`max_tokens` must be greater than `thinking.budget_tokens`"
    if "prompt_cache_options" in body and not _has_breakpoints(body["model"]):
        return "prompt_cache_options is not supported on this model"
    return None


def limit_of(body):
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    return next((body[name] for name in names if name in body), None)


def within_limit(says, body):
    """Thinking counts toward the limit."""
    limit = limit_of(body)
    if limit is None or tokens_in(len(says.text) + len(says.thinking)) <= limit:
        return says
    thinking = says.thinking[: limit * 4]
    text = says.text[: limit * 4 - len(thinking)]
    return replace(says, text=text, thinking=thinking, ending="truncated")


def _has_breakpoints(model):
    return bool(re.match(r"gpt-(5\.[6-9]|[6-9])", model))


class PromptCache:
    """Anthropic caches up to marked blocks. So does OpenAI from GPT-5.6, which also marks the
    prompt's end unless told not to. Its older models cache every 128 tokens, and bill no write."""

    def __init__(self):
        self.minimum = 1024  # tokens
        self.seconds = 300
        self.density = 1  # Claude's newer tokenizer makes about 1.3 times as many input tokens
        self._expiry = {}

    def count(self, api, body, says):
        """The call's tokens, and the prefixes that it leaves in the cache."""
        blocks = [block for message in _messages(body) for block in message]
        text, ends = "", []
        for block in blocks:
            text += block.get("text", "")
            if "cache_control" in block or "prompt_cache_breakpoint" in block:
                ends.append(len(text))
        automatic = api != "messages" and not _has_breakpoints(body["model"])
        if automatic:
            ends = range(512, len(text) + 1, 512)
        elif api != "messages" and body.get("prompt_cache_options", {}).get("mode") != "explicit":
            ends.append(len(text))
        prefixes, hashed, start = {}, hashlib.sha256(body["model"].encode()), 0
        for end in ends:
            hashed.update(text[start:end].encode(errors="replace"))
            start = end
            if tokens_in(end) >= self.minimum:
                prefixes[hashed.digest()] = tokens_in(end)
        now = time.monotonic()
        read = max((n for p, n in prefixes.items() if self._expiry.get(p, 0) > now), default=0)
        write = 0 if automatic else max(prefixes.values(), default=0) - read
        output = max(1, tokens_in(len(says.text) + len(says.thinking)))
        hour = any(block.get("cache_control", {}).get("ttl") == "1h" for block in blocks)
        input, read, write = (round(n * self.density) for n in (tokens_in(len(text)), read, write))
        return Tokens(input, output, read, write, write if hour else 0), list(prefixes)

    def add(self, prefixes):
        self._expiry |= dict.fromkeys(prefixes, time.monotonic() + self.seconds)


@dataclass
class Format:
    """`whole` is an unstreamed response; `events` are a stream's opening, text and closing."""

    model: str
    says: Says
    tokens: Tokens | None
    tier: str = "default"
    thinking_apart: bool = False  # as xAI and Gemini count it: in the total, but not in the output

    def pieces(self, size):
        return [self.says.text[at : at + size] for at in range(0, len(self.says.text), size)]

    def reason(self, complete, truncated, refused):
        words = {"complete": complete, "truncated": truncated, "refused": refused}
        return words.get(self.says.ending, self.says.ending)

    def openai_usage(self, input, output):
        thinking = tokens_in(len(self.says.thinking))
        return self.tokens and {
            input: self.tokens.input,
            output: self.tokens.output - thinking * self.thinking_apart,
            "total_tokens": self.tokens.input + self.tokens.output,
            f"{input}_details": {
                "cached_tokens": self.tokens.cache_read,
                "cache_write_tokens": self.tokens.cache_write,
            },
            f"{output}_details": {"reasoning_tokens": thinking},
        }


class Messages(Format):
    def whole(self):
        tokens = self.tokens or Tokens(0, 0)
        thinking = {"type": "thinking", "thinking": self.says.thinking, "signature": "s"}
        text = {"type": "text", "text": self.says.text}
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [thinking, text] if self.says.thinking else [text],
            "stop_reason": self.reason("end_turn", "max_tokens", "refusal"),
            "stop_sequence": None,
            "usage": {
                "input_tokens": tokens.input - tokens.cache_read - tokens.cache_write,
                "cache_read_input_tokens": tokens.cache_read,
                "cache_creation_input_tokens": tokens.cache_write,
                "cache_creation": {
                    "ephemeral_1h_input_tokens": tokens.cache_write_1h,
                    "ephemeral_5m_input_tokens": tokens.cache_write - tokens.cache_write_1h,
                },
                "output_tokens": tokens.output,
            },
        }

    def events(self, body, size):
        whole = self.whole()
        start = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
        middle = []
        for index, block in enumerate(whole["content"]):
            kind, at = block["type"], {"index": index}
            middle.append({"type": "content_block_start", "content_block": block | {kind: ""}} | at)
            middle += [
                {"type": "content_block_delta", "delta": {"type": f"{kind}_delta", kind: text}} | at
                for text in (self.pieces(size) if kind == "text" else [block[kind]])
            ]
            middle.append({"type": "content_block_stop"} | at)
        end = {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": whole["usage"]["output_tokens"], "input_tokens": None},
        }
        opening = [{"type": "message_start", "message": whole | start}, {"type": "ping"}]
        return opening, middle, [end, {"type": "message_stop"}]

    def stream_error(self):
        return error("OVERLOADED", anthropic=True)[1]

    def turned_away(self, code, message):
        return [{"type": "error", "error": {"type": code, "message": message}}]


class Chat(Format):
    def _shell(self, kind, choices):
        shell = {"id": "c1", "object": kind, "created": 1, "model": self.model, "choices": choices}
        return shell | {"service_tier": self.tier}

    def _chunk(self, delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return self._shell("chat.completion.chunk", [choice])

    def whole(self):
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": self.says.text},
            "finish_reason": self.reason("stop", "length", "content_filter"),
        }
        usage = self.openai_usage("prompt_tokens", "completion_tokens")
        return self._shell("chat.completion", [choice]) | {"usage": usage}

    def events(self, body, size):
        whole = self.whole()
        middle = [self._chunk({"content": text}) for text in self.pieces(size)]
        if self.says.thinking:
            middle.insert(0, self._chunk({"reasoning_content": self.says.thinking}))
        closing = [self._chunk({}, whole["choices"][0]["finish_reason"])]
        if body.get("stream_options", {}).get("include_usage"):
            closing.append(self._shell("chat.completion.chunk", []) | {"usage": whole["usage"]})
        return [self._chunk({"role": "assistant", "content": ""})], middle, [*closing, "[DONE]"]

    def stream_error(self):
        return error("SERVER_ERROR", anthropic=False)[1]

    def turned_away(self, code, message):
        return [{"error": {"code": code, "message": message}}]


class Responses(Format):
    def whole(self):
        reason = self.reason(None, "max_output_tokens", None)
        part = {"type": "output_text", "text": self.says.text, "annotations": []}
        if self.says.ending == "refused":
            part = {"type": "refusal", "refusal": self.says.text}
        thought = [{"type": "reasoning_text", "text": self.says.thinking}]
        reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "content": thought}
        message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": self.model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": [reasoning] * bool(self.says.thinking) + [message | {"content": [part]}],
            "parallel_tool_calls": False,
            "tool_choice": "auto",
            "tools": [],
            "service_tier": self.tier,
            "usage": self.openai_usage("input_tokens", "output_tokens"),
        }

    def events(self, body, size):
        whole = self.whole()
        item = whole["output"][-1]
        part = item["content"][0]
        at = {"output_index": 0, "content_index": 0, "item_id": item["id"]}
        empty = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        opening = [
            {"type": "response.created", "response": whole | empty},
            {"type": "response.output_item.added", "item": item | {"content": []}} | at,
            {"type": "response.content_part.added", "part": part | {"text": ""}} | at,
        ]
        delta = {"type": f"response.{part['type']}.delta", "logprobs": []} | at
        middle = [delta | {"delta": text} for text in self.pieces(size)]
        closing = [
            {"type": "response.output_item.done", "item": item} | at,
            {"type": f"response.{whole['status']}", "response": whole},
        ]
        for number, event in enumerate([*opening, *middle, *closing]):
            event["sequence_number"] = number
        return opening, middle, closing

    def stream_error(self):
        return self.turned_away("server_error", "It broke.")[-1]

    def turned_away(self, code, message):
        empty = self.whole() | {"output": [], "usage": None}
        failed = {"status": "failed", "error": {"code": code, "message": message}}
        return [
            {"type": "response.created", "response": empty | {"status": "in_progress"}},
            {"type": "response.failed", "response": empty | failed},
        ]


FORMATS = {"messages": Messages, "chat": Chat, "responses": Responses}


def encode(events):
    def one(event):
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    return "".join(map(one, events)).encode()


_INVALID = "invalid_request_error"
# Anthropic's status and type, OpenAI's status and code, and the message.
ERRORS = {
    "RATE_LIMIT": (429, "rate_limit_error", 429, "rate_limit_exceeded", "Rate limit reached."),
    "OVERLOADED": (529, "overloaded_error", 503, "server_is_overloaded", "Overloaded."),
    "SERVER_ERROR": (500, "api_error", 500, "server_error", "Internal server error."),
    "REQUEST_TIMEOUT": (408, "timeout_error", 408, "timeout", "The request timed out."),
    "CONFLICT": (409, "conflict_error", 409, "conflict", "A lock timed out."),
    "BAD_KEY": (401, "authentication_error", 401, "invalid_api_key", "Invalid API key."),
    "FORBIDDEN": (403, "permission_error", 403, "forbidden", "This key may not do that."),
    "UNKNOWN_MODEL": (404, "not_found_error", 404, "model_not_found", "There is no such model."),
    "NO_QUOTA": (429, "rate_limit_error", 429, "insufficient_quota", "The limit is reached."),
    "NO_CREDIT": (400, _INVALID, 402, "billing", "Your credit balance is too low."),
    "TOO_LONG": (400, _INVALID, 400, "context_length_exceeded", "prompt is too long"),
    "BAD_REQUEST": (400, _INVALID, 400, "invalid_value", "A value is not valid."),
    "NO_WORKSPACE": (400, _INVALID, 400, "invalid_value", "anthropic-workspace-id is required."),
    "POLICY": (400, _INVALID, 400, "invalid_prompt", "Output blocked by content filtering policy"),
}


def error(name, anthropic, message=None):
    status, kind, openai_status, code, usual = ERRORS[name]
    if anthropic:
        body = {"type": kind, "message": message or usual}
        if name == "NO_QUOTA":
            body["details"] = {"error_code": "enforced_spend_limit_reached"}
        return status, {"type": "error", "error": body}
    kind = _INVALID if openai_status < 408 else code
    body = {"message": message or usual, "type": kind, "code": code, "param": None}
    return openai_status, {"error": body}


def result(api, custom_id, body, status=200):
    if api != "messages":
        response = {"status_code": status, "body": body}
        return {"custom_id": custom_id, "response": response, "error": None}
    good, bad = {"type": "succeeded", "message": body}, {"type": "errored", "error": body}
    return {"custom_id": custom_id, "result": good if status == 200 else bad}


def failed_result(api, custom_id, name, message):
    """A fault that only a connection can have becomes a request that expired."""
    if name in ERRORS:
        status, body = error(name, api == "messages", message)
        return result(api, custom_id, body, status)
    if api == "messages":
        return {"custom_id": custom_id, "result": {"type": "expired"}}
    expired = {"code": "batch_expired", "message": "The completion window expired."}
    return {"custom_id": custom_id, "response": None, "error": expired}


def result_files(api, name, results):
    if api == "messages":
        return {name: results}
    files = {}
    for line in results:
        good = line["response"] and line["response"]["status_code"] == 200
        files.setdefault(f"{name}-{'output' if good else 'error'}", []).append(line)
    return files


def batch(batch, ended, url, files):
    name, count = batch["id"], batch["count"]
    if batch["api"] == "messages":
        counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
        return {
            "id": name,
            "type": "message_batch",
            "created_at": batch["created"].isoformat(),
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts | {"succeeded" if ended else "processing": count},
            "results_url": f"{url}/v1/messages/batches/{name}/results" if ended else None,
        }
    return {
        "id": name,
        "object": "batch",
        "created_at": int(batch["created"].timestamp()),
        "status": "completed" if ended else "in_progress",
        "metadata": batch["metadata"],
    } | {
        f"{kind}_file_id": f"{name}-{kind}" if ended and f"{name}-{kind}" in files else None
        for kind in ("output", "error")
    }
