"""Asks models and keeps their answers. An SDK is imported only when a call needs it."""

from aspect_ci.answers.asker import Asker
from aspect_ci.answers.budget import Budget, OverBudget
from aspect_ci.answers.endpoint import Endpoint, endpoint_for
from aspect_ci.answers.forecast import Estimate, estimate, missing_keys, sdks_needed
from aspect_ci.answers.recorded import recorded_answer
from aspect_ci.answers.request import AskSettings, Request
from aspect_ci.answers.session import import_sdk

__all__ = [
    "AskSettings",
    "Asker",
    "Budget",
    "Endpoint",
    "Estimate",
    "OverBudget",
    "Request",
    "endpoint_for",
    "estimate",
    "import_sdk",
    "missing_keys",
    "recorded_answer",
    "sdks_needed",
]
