"""`FakeModels` at the paths, and in the encodings, of Bedrock, Vertex, Foundry and Azure OpenAI."""

import base64
import json
import struct
import zlib

from aiohttp import web
from support.tool_models import CallingModels

MODELS = {
    "bedrock": "global.anthropic.claude-sonnet-5-6",
    "vertex": "claude-sonnet-5-6",
    "foundry": "claude-sonnet-5-6",
    "azure": "gpt-6.2-sol",
}
_VERTEX = "/v1/projects/shop/locations/{region}/publishers/anthropic/models/{model}:{action}"


def _frame(event):
    """One message of AWS's binary event stream."""
    if event["type"] == "error":
        names = {":message-type": "exception", ":exception-type": event["error"]["type"]}
        payload = {"message": event["error"]["message"]}
    else:
        names = {":message-type": "event", ":event-type": "chunk"}
        payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in names.items()
    )
    body = headers + json.dumps(payload).encode()
    start = struct.pack(">II", len(body) + 16, len(headers))
    message = start + struct.pack(">I", zlib.crc32(start)) + body
    return message + struct.pack(">I", zlib.crc32(message))


class FakeClouds(CallingModels):
    @property
    def env(self):
        """Every client has a dummy credential and this server's address, so none searches."""
        return {
            "AWS_BEARER_TOKEN_BEDROCK": "dummy-bedrock-key",
            "AWS_REGION": "us-east-1",
            "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            "CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy-vertex-key",
            "CLOUD_ML_REGION": "global",
            "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
            "ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_FOUNDRY_API_KEY": "dummy-foundry-key",
            "ANTHROPIC_FOUNDRY_BASE_URL": f"{self.url}/anthropic/",
            "AZURE_OPENAI_API_KEY": "dummy-azure-key",
            "AZURE_OPENAI_ENDPOINT": f"{self.url}/",
        }

    def _further_routes(self):
        azure = ("responses", "v1/responses", "v1/chat/completions")
        return [
            web.post("/model/{model}/{action}", self._by_path),
            web.post(_VERTEX, self._by_path),
            web.post("/anthropic/v1/messages", self._as_usual),
            *(web.post(f"/openai/{path}", self._as_usual) for path in azure),
            web.post("/openai/deployments/{name}/chat/completions", self._as_usual),
            web.post("/token", self._google_token),
        ]

    async def _by_path(self, request):
        body, named = await request.json(), request.match_info
        assert "model" not in body and "anthropic_version" in body
        if "anthropic_beta" in body:
            return web.json_response({"message": "invalid beta flag"}, status=400)
        body |= {"model": named["model"], "stream": "stream" in named["action"]}
        return await self._answer(request, "messages", body)

    async def _as_usual(self, request):
        last = request.path.rpartition("/")[2]
        return await self._answer(request, "chat" if last == "completions" else last)

    async def _google_token(self, request):
        if "assertion" not in await request.post() or self.reject({}):
            return web.json_response({"error": "invalid_grant"}, status=400)
        return web.json_response({"access_token": "minted-token", "expires_in": 3600})

    def _encoding(self, request):
        if not request.path.startswith("/model/"):
            return super()._encoding(request)
        return "application/vnd.amazon.eventstream", lambda events: b"".join(map(_frame, events))
