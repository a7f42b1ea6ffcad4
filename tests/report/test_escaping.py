import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.gfm import Rendered
from support.runs import run_saying

from aspect_ci import report
from aspect_ci.records.run import load_run
from aspect_ci.report.blocks import Bullets, Code, Heading, Listing, Paragraph, Table
from aspect_ci.report.escape import one_line
from aspect_ci.report.markdown import markdown

AWKWARD = [
    "t[a|b]",
    "a\\|b\\",
    "`one` ``two`` ```",
    "</details></sub><img src=x onerror=alert(1)>",
    "<!-- open",
    "@octocat @acme/team #12 GH-3 :tada:",
    "[x](http://127.0.0.1/) ![y](z) www.example.test",
    "x\n::error::boom\r\n##[error]boom",
    "```\n# heading\n```",
    "$a$ *b* _c_ ~~d~~ &amp;",
    "\x1b[31m\x00\u202e",
    "caf\udce9.py",
]
PIECES = [*"`|\\*_[]()<>!&#@$~:-+=1. a", "```", "www.", "://", "<b>", "&lt;", "    ", "@a", "é"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)
seeded = settings(derandomize=True, max_examples=400, deadline=None, database=None)


@seeded
@given(texts)
def test_code_in_a_table_reads_back_exactly(text):
    page = Rendered(markdown([Table(["A", "B"], [[Code(text), "end"]], 2)]))
    assert page.rows("A") == [{"A": text, "B": "end"}]
    assert page.live.split() == ["A", "B", "end"]


@seeded
@given(texts)
def test_prose_reads_back_and_makes_no_markup(text):
    for block, tags in (
        (Paragraph(text), {"p"}),
        (Bullets([text]), {"ul", "li"}),
        (Heading(text), {"h4"}),
    ):
        page = Rendered(markdown([block]))
        assert page.text.split() == text.split()
        assert set(page.tags) - {"code"} == tags
        assert not re.search(r"@|#\d", page.live)


@seeded
@given(st.lists(texts, min_size=1, max_size=4).map("\n".join))
def test_a_listing_cannot_be_closed_from_inside(text):
    assert Rendered(markdown([Listing(text)])).listings == [text + "\n"]


@pytest.mark.parametrize("text", AWKWARD, ids=ascii)
def test_outside_text_changes_no_structure_and_pings_nobody(text, tmp_path):
    def documents(run):
        report.write_run(run, tmp_path)
        assert load_run(tmp_path) == run
        full = (tmp_path / "report.md").read_text(encoding="utf-8")
        return map(Rendered, (report.comment(run), report.summary(run), full))

    for plain, page in zip(documents(run_saying("x")), documents(run_saying(text)), strict=True):
        assert [t for t in page.tags if t != "code"] == [t for t in plain.tags if t != "code"]
        assert not re.search(r"@|#\d|GH-\d|:tada:", page.live)
        if text.isprintable():
            assert page.rows("Why it failed")[0]["Test"] == text


@pytest.mark.parametrize("text", AWKWARD, ids=ascii)
def test_outside_text_is_inert_in_a_log_and_a_chart(text):
    run = run_saying(text)
    for line in report.terminal(run).split("\n"):
        assert line.isprintable()
        assert not line.lstrip().startswith("::") and "##[" not in line
    tags = {
        node.tag.partition("}")[2] for node in ElementTree.XML(report.net_tests_svg(run)).iter()
    }
    assert tags <= {"svg", "g", "rect", "path", "text", "title", "style"}


def test_a_name_that_starts_a_terminal_row_is_no_workflow_command():
    assert not re.search(r"^\s*::", report.terminal(run_saying("::error::boom")), re.MULTILINE)


def test_only_invisible_characters_that_spell_something_stay_invisible():
    scotland = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")
    for kept in ("می\u200cخواهم", "❤️\u200d🔥", scotland, "\U0001fae8"):
        assert one_line(f"{kept}\n") == f"{kept} "
    assert one_line("a\u200db\u202e\U000e0041") == r"a\u200db\u202e\U000e0041"
