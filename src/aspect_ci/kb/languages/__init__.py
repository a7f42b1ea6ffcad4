"""The languages. To add one, write a module with a `LANGUAGE` and list it here."""

import posixpath

from aspect_ci.kb.languages import csharp, java, python, script
from aspect_ci.kb.languages.base import Language

LANGUAGES = (python.LANGUAGE, script.TYPESCRIPT, script.JAVASCRIPT, java.LANGUAGE, csharp.LANGUAGE)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.grammars}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(posixpath.splitext(path)[1])
