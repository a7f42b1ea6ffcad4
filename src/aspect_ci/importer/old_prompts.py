"""Takes the request and the file list out of a stored prompt."""

import re
from dataclasses import dataclass

_REQUEST = re.compile(r"(?:\A|^```[ \t]*\n)\s*#{1,2} (?:Request|Task(?::.*)?)[ \t]*\n", re.M)
_ANY_REQUEST = re.compile(r"^#{1,2} (?:Request|Task(?::.*)?)[ \t]*\n", re.M)
_FILE = re.compile(r"^#{2,3} `?([^\n`]*[./\\][^\n`]*?)`?[ \t]*\n+```[\w+-]*\n", re.M)
_FILE_LIST = re.compile(
    r"^(?:Modify the following files.*|#+ Files to Modify)\n+((?:[-*] .+\n?)+)", re.M | re.I
)
# aspect-ci's template says how to answer.
_HOW_TO_ANSWER = re.compile(
    r"^(?:#+ Output Format|Provide your solution as|Respond with the complete)", re.M | re.I
)


@dataclass(frozen=True)
class OldPrompt:
    request: str
    files: dict[str, str]  # by path, what the prompt showed of it; empty if it was only named


def read_prompt(text: str) -> OldPrompt:
    first = _FILE.search(text)
    # A comment in a file that is shown can look like the heading, but follows no fence.
    heading = _REQUEST.search(text) if first else _ANY_REQUEST.search(text)
    if heading and not (first and first.start() >= heading.end()):
        sources, request = text[: heading.start()] + "```", text[heading.end() :]
    elif first:
        end = text.rfind("\n```", 0, _end_of_request(text)) + len("\n```")
        sources = text[first.start() : end]
        request = text[heading.end() if heading else 0 : first.start()] + text[end:]
    else:
        sources, request = "", text
    request = request[: _end_of_request(request)]
    _, *pieces = _FILE.split(sources)
    files = {
        path: body.rpartition("```")[0]
        for path, body in zip(pieces[::2], pieces[1::2], strict=True)
    }
    for listed in _FILE_LIST.findall(request):
        files = {line[2:].strip(" `"): "" for line in listed.splitlines()} | files
    lines = _FILE_LIST.sub("", request).strip().splitlines()
    return OldPrompt(
        re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)),
        {path.replace("\\", "/").removeprefix("./"): body for path, body in files.items()},
    )


def _end_of_request(text: str) -> int:
    found = _HOW_TO_ANSWER.search(text)
    return found.start() if found else len(text)
