"""What a pull request changes and no arm shows: a fork's code, and instructions outside `kb`."""

import re
from collections.abc import Callable, Collection, Mapping

from aspect_ci.common.agent_setup import code_in, is_setup
from aspect_ci.common.file_roles import agent_file, is_agent_code, is_test_file
from aspect_ci.suite.versions import Version

# Beside the files that some agent is known to read.
_LIKE_INSTRUCTIONS = re.compile(r"(?i)(.*/)?(agents?|claude|gemini|skill|conventions)\.md")
_MOST_NAMES = 5


def foreign_code(offered: Mapping[str, str], trusted: Mapping[str, str]) -> set[str]:
    """The files that would run something other than the trusted ones do."""

    def adds_code(path: str) -> bool:
        before, after = (code_in(files.get(path, "")) for files in (trusted, offered))
        return is_setup(path) and after not in ([], before)

    changed = (path for path in {*offered, *trusted} if offered.get(path) != trusted.get(path))
    return {path for path in changed if is_agent_code(path) or adds_code(path)}


def changed_instructions(
    base: Version, head: Version, is_wanted: Callable[[Version, str], bool]
) -> set[str]:
    """The files that differ, and look like instructions for an agent."""

    def texts(version: Version) -> dict[str, bytes]:
        paths = [
            path
            for path in version.listing()
            if agent_file(path) or (_LIKE_INSTRUCTIONS.fullmatch(path) and not is_test_file(path))
            if version.is_file(path) and version.link(path) is None and is_wanted(version, path)
        ]
        version.expect(paths)
        return {path: version.read(path).replace(b"\r\n", b"\n") for path in paths}

    before, after = texts(base), texts(head)
    return {path for path in {*before, *after} if before.get(path) != after.get(path)}


def notes_on(withheld: Collection[str], outside: Collection[str], config: str) -> list[str]:
    sentences = {
        "Not measured, as an agent would run it, and code is not taken from a fork": withheld,
        f"Changed, but not measured, as `kb` in {config} does not name it": outside,
    }
    return [f"{sentence}: {_some(paths)}." for sentence, paths in sentences.items() if paths]


def _some(paths: Collection[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMES} more" if len(paths) > _MOST_NAMES else ""
    return ", ".join(sorted(paths)[:_MOST_NAMES]) + more
