"""A small agent for `agent: command`: it runs each reply as a shell script, until one is "Done".

It sends its arguments, AGENTS.md and the request.
"""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

DONE = "Done"
OUTPUT = "<output>"


def ask(messages):
    body = {"model": os.environ["ANTHROPIC_MODEL"], "messages": messages, "temperature": 0}
    request = urllib.request.Request(
        f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages",
        json.dumps(body).encode(),
        {"content-type": "application/json", "x-api-key": os.environ["ANTHROPIC_API_KEY"]},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["content"][0]["text"]


def scripts(*steps):
    """A `reply` for FakeModels that gives these scripts in turn."""
    return lambda prompt: [*steps, DONE][prompt.count(OUTPUT)]


if __name__ == "__main__":
    kb = Path("AGENTS.md").read_text() if Path("AGENTS.md").exists() else ""
    messages = [{"role": "user", "content": "\n".join([*sys.argv[1:], kb, sys.stdin.read()])}]
    while (script := ask(messages)) != DONE:
        done = subprocess.run(f"exec 2>&1\n{script}", shell=True, stdout=subprocess.PIPE, text=True)
        messages.append({"role": "assistant", "content": script})
        messages.append({"role": "user", "content": f"{OUTPUT}\n{done.stdout}"})
