"""A small agent for `agent: command`: it runs each reply as a shell script, until one is "Done".

It sends AGENTS.md with the request, unless it is given the argument `blind`.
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
    request = urllib.request.Request(
        f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages",
        json.dumps({"model": os.environ["ANTHROPIC_MODEL"], "messages": messages}).encode(),
        {"content-type": "application/json", "x-api-key": os.environ["ANTHROPIC_API_KEY"]},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["content"][0]["text"]


def scripts(*steps):
    """A `reply` for FakeModels that gives these scripts in turn."""
    return lambda prompt: [*steps, DONE][prompt.count(OUTPUT)]


if __name__ == "__main__":
    reads = "blind" not in sys.argv and Path("AGENTS.md").exists()
    kb = Path("AGENTS.md").read_text() if reads else ""
    messages = [{"role": "user", "content": f"{kb}\n{sys.stdin.read()}"}]
    while (script := ask(messages)) != DONE:
        done = subprocess.run(f"exec 2>&1\n{script}", shell=True, stdout=subprocess.PIPE, text=True)
        messages.append({"role": "assistant", "content": script})
        messages.append({"role": "user", "content": f"{OUTPUT}\n{done.stdout}"})
