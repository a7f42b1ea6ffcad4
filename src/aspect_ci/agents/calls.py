"""What the relay lets through: a call to the entry's model, and nothing that reaches further."""

import json
from typing import Any

from aspect_ci.agents.presets import preset_of
from aspect_ci.common.text import encode
from aspect_ci.records.model import OUTPUT_LIMITS, Api, ModelSpec

Json = dict[str, Any]

PATHS: dict[str, dict[str, Api]] = {
    "anthropic": {"/v1/messages": "messages"},
    "openai": {"/v1/chat/completions": "chat", "/v1/responses": "responses"},
}
HEADERS = ("anthropic-beta", "anthropic-version", "openai-beta")
# Tools that the agent runs itself. The provider runs the others, with a network and a price.
_LOCAL_TOOLS = (
    *("custom", "function", "namespace", "apply_patch", "local_shell", "tool_search"),
    *("bash_", "text_editor_", "memory_", "computer"),
)
# These reach a network or the account's stored data, change the price or payer, or let
# another model answer.
_DROPPED = (
    *("mcp_servers", "container", "web_search_options", "conversation", "prompt", "background"),
    *("service_tier", "speed", "n", "inference_geo", "billing_policy", "workspace_id"),
    *("fallbacks", "fallback_credit_token", "models", "route", "plugins"),
)


class Refused(Exception):
    """The relay does not forward this request."""


def _is_local(tool: Json) -> bool:
    kind = tool.get("type") or "custom"
    if kind == "shell":
        return bool((tool.get("environment") or {}).get("type", "local") == "local")
    return bool(kind.startswith(_LOCAL_TOOLS))


def _has_address(item: Json) -> bool:
    """A provider would fetch a picture or a document that is given by its address."""
    picture = item.get("image_url")
    addresses = [item.get("file_url"), picture.get("url") if isinstance(picture, dict) else picture]
    source = item.get("source")
    if item.get("type") in ("image", "document") and isinstance(source, dict):
        addresses.append(source.get("url"))
    is_part = item.get("type") in ("image", "document", "image_url", "input_image", "input_file")
    return is_part and any(isinstance(a, str) and not a.startswith("data:") for a in addresses)


def _checked_part(item: Json) -> Json:
    if _has_address(item):
        raise Refused("The model may not be given a file by its address.")
    if item.get("type") in ("additional_tools", "tool_search_output", "namespace"):
        return item | {"tools": list(filter(_is_local, item.get("tools") or ()))}
    return item


def _effort(body: Json, api: Api, effort: str) -> Json:
    """For an agent that can't be told its effort."""
    if api == "chat":
        return {"reasoning_effort": effort}
    name = "output_config" if api == "messages" else "reasoning"
    return {name: {**(body.get(name) or {}), "effort": effort}}


def checked(data: bytes, api: Api, model: ModelSpec) -> tuple[Json, int]:
    """The body to forward, and the most tokens that its answer can have."""
    try:
        body = json.loads(data, object_hook=_checked_part)
        body = {name: value for name, value in body.items() if name not in _DROPPED}
        if "tools" in body:
            body["tools"] = list(filter(_is_local, body["tools"] or ()))
            if not body["tools"]:
                del body["tools"]
        if api == "chat" and body.get("stream"):
            body["stream_options"] = {**(body.get("stream_options") or {}), "include_usage": True}
        if cache := body.get("prompt_cache_options"):
            cache.pop("ttl", None)  # a longer one costs more, by a count that OpenAI does not give
        if model.effort and not preset_of(model).effort:
            body |= _effort(body, api, model.effort)
        limits = [int(body[name]) for name in OUTPUT_LIMITS if body.get(name)]
        # Output that an agent cut in the middle of a character holds half of a surrogate pair.
        text = json.dumps(body, allow_nan=False, ensure_ascii=False)
        body = json.loads(encode(text))
    except (ValueError, TypeError, AttributeError, RecursionError, OverflowError) as error:
        raise Refused(f"The request is not a model call in JSON ({error}).") from None
    if not limits:
        usual = "max_tokens" if model.base_url else "max_completion_tokens"
        name = {"messages": "max_tokens", "responses": "max_output_tokens", "chat": usual}[api]
        body[name] = model.max_tokens
    return body | {"model": model.model}, max(1, *limits or [model.max_tokens])
