"""Looks at a repository, and drafts the files that set aspect-ci up in it. It runs no tests."""

from aspect_ci.authoring.init.detect import runner_settings, services_lacking
from aspect_ci.authoring.init.files import config_text, create, workflows

__all__ = [
    "config_text",
    "create",
    "runner_settings",
    "services_lacking",
    "workflows",
]
