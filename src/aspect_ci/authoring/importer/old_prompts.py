"""Takes the request and the file list out of a stored prompt."""

import re
from dataclasses import dataclass

_REQUEST = re.compile(
    r"^(?:#{1,2} (?:Request|Task(?::.*)?)|You are .*following task:)[ \t]*\n", re.M
)
_FILE = re.compile(r"^#{2,3} `?([^\n`]*[./\\][^\n`]*?)`?[ \t]*\n+```[\w+-]*\n", re.M)
_FILE_END = re.compile(r"^```[ \t]*$", re.M)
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
    """The files may come before the request or after it, or be only listed."""
    files, prose = {}, []
    position = 0
    while start := _FILE.search(text, position):
        end = _FILE_END.search(text, start.end())
        stop = end.start() if end else len(text)
        prose.append(text[position : start.start()])
        files[start[1]] = text[start.end() : stop]
        position = end.end() if end else stop
    request = "".join([*prose, text[position:]])
    if heading := _REQUEST.search(request):
        request = request[heading.end() :]
    request = _HOW_TO_ANSWER.split(request)[0]
    for listed in _FILE_LIST.findall(request):
        files = {line[2:].strip(" `"): "" for line in listed.splitlines()} | files
    lines = _FILE_LIST.sub("", request).strip().splitlines()
    return OldPrompt(
        re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in lines)),
        {path.replace("\\", "/").removeprefix("./"): body for path, body in files.items()},
    )
