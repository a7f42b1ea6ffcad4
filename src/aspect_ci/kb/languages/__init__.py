"""The languages. To add one, write a module with a `LANGUAGE` and list it here."""

from aspect_ci.kb.languages import csharp, java, python, script

LANGUAGES = (python.LANGUAGE, script.TYPESCRIPT, script.JAVASCRIPT, java.LANGUAGE, csharp.LANGUAGE)
