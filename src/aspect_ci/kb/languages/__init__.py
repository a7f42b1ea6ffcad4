"""The languages. To add one, write a module with a `LANGUAGE` and list it here."""

from aspect_ci.kb.languages import python

LANGUAGES = (python.LANGUAGE,)
