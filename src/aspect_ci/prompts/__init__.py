"""Turns a task and an arm into the text that a model reads."""

from aspect_ci.prompts.layout import layout
from aspect_ci.prompts.render import Renderer, default_template

__all__ = ["Renderer", "default_template", "layout"]
