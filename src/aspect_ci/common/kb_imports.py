"""Finds the `@path` imports of an instruction file, which agents load with it."""

import posixpath
import re

from aspect_ci.common.file_roles import is_prose

_CODE = re.compile(r"^ *(```|~~~).*?^ *\1|`[^`\n]*`", re.MULTILINE | re.DOTALL)
# Only prose: source that is imported, such as `@package.json`, belongs to the task's tree.
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S){1,1024}?\.(?:md|mdx|mdc|markdown|rst|txt))(?![\w/-])")


def imports_in(path: str, text: str) -> list[str]:
    """The imported paths, from the same root as `path`."""
    names = (name.replace("\\ ", " ") for name in _IMPORT.findall(_CODE.sub(" ", text)))
    return [
        posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        for name in names
        if not name.startswith(("/", "~")) and is_prose(name)
    ]
