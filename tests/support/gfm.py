"""Reads Markdown as GitHub's own parser, cmark-gfm, renders it."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options


class Rendered(HTMLParser):
    """`live` is the text outside code, where GitHub goes on to find mentions and references."""

    def __init__(self, markdown):
        super().__init__()
        self.text = self.live = ""
        self.tags, self.links, self.tables, self.listings = [], [], [], []
        self._open = []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._open.append(tag)
        if tag == "a":
            self.links.append(dict(attrs)["href"])
        elif tag == "pre":
            self.listings.append("")
        elif tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data
        if "code" not in self._open:
            self.live += data
        if "pre" in self._open:
            self.listings[-1] += data
        if {"td", "th"} & set(self._open):
            self.tables[-1][-1][-1] += data

    def rows(self, column):
        """The rows of the first table that has this column, as dicts."""
        header, *rows = next(table for table in self.tables if column in table[0])
        return [dict(zip(header, row, strict=True)) for row in rows]
