"""`report.html`: one file that needs no network."""

import html

from aspect_ci.report.documents import full_report
from aspect_ci.report.figures import Figures


def page(figures: Figures) -> str:
    return f"<!doctype html><meta charset=utf-8><pre>{html.escape(full_report(figures))}</pre>"
