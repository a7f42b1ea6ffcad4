import subprocess
import sys

import pytest
from support.gfm import Rendered
from support.runs import MODEL, TARGETS, busy_run, cell, comparison, run

from aspect_ci import report
from aspect_ci.records.run import FirstTry, Noise, Shift, TaskRecord, load_run

LINK = "http://127.0.0.1/acme/shop/actions/runs/1"
PAIR = [cell(arm="base"), cell()]


def text_of(stored):
    return Rendered(report.comment(stored)).text


def test_a_real_win_opens_the_comment(judged):
    cells = [cell(f"t{n}", arm, fixed=k) for n in range(8) for arm, k in (("base", 1), ("head", 4))]
    lines = text_of(judged(run(cells))).splitlines()
    assert lines[0].endswith("Better: head does better than base.")
    top = " ".join(lines[:11])
    assert "Tasks score 75 points higher" in top and "The score does not drop" in top
    assert "+24 net tests (95% interval" in top
    assert "Next: Keep head." in top


def test_four_tasks_that_all_win_are_inconclusive(judged):
    arms = (("base", 0), ("head", 4))
    cells = [cell(f"t{n}", a, s, fixed=k) for n in range(4) for a, k in arms for s in (1, 2, 3)]
    text = text_of(judged(run(cells)))
    assert "Inconclusive" in text.splitlines()[0]
    assert "4 of 4 tasks" in text


@pytest.mark.parametrize(
    ("cause", "said"), [("missing", "too many answers are missing"), ("unread", "never reached")]
)
def test_a_withheld_verdict_is_replaced_by_its_cause(cause, said):
    stored = run(PAIR, comparisons=[comparison("better", withheld=cause)])
    text = text_of(stored)
    assert "No verdict" in text.splitlines()[0] and said in text.splitlines()[0]
    assert "Better" not in text and "95%" not in text
    assert report.headline(stored).verdict == "inconclusive"


def test_a_verdict_that_holds_for_one_model_names_it():
    cells = [cell(arm=arm, model=model) for model in ("m1", "m2") for arm in ("base", "head")]
    stored = run(cells, comparisons=[comparison(model="m1"), comparison("worse", model="m2")])
    assert text_of(stored).splitlines()[0].endswith("head does worse than base with m2.")


def test_a_shift_that_rounding_hides_is_given_as_a_difference():
    tokens = Shift(a=5_300, b=5_330, tasks=8, p=0.008, direction="higher")
    stored = run(PAIR, comparisons=[comparison(tokens=tokens)])
    assert "Token use is higher: by 30 on 5.3k a task" in text_of(stored)


def test_the_statistics_are_all_shown():
    tokens = Shift(a=10_000, b=12_500, tasks=8, p=0.008, direction="higher")
    cost = Shift(a=0.5, b=0.25, tasks=6, p=0.3, direction="unclear")
    stored = run(
        PAIR,
        comparisons=[comparison(detectable=0.25, tokens=tokens, cost=cost)],
        noise=[Noise(model=MODEL, runs=9, spread=0.04), Noise(model="other", runs=2, spread=0.77)],
    )
    for text in (text_of(stored), report.terminal(stored)):
        assert "+12.5 points (95% interval −5 to +30, p = 0.25)" in text
        assert "can detect about 25 points" in text
        assert "Token use is higher: 10k → 12.5k a task (p = 0.008)" in text
        assert "Cost shows no clear change: $0.50 → $0.25 a task (6 tasks, p = 0.30)" in text
        assert "up to 4 points" in text and "77" not in text


def test_kb_arrival_and_both_tries_are_shown_for_each_arm():
    first = FirstTry(status="bad_edit", fixed=0, broken=0)
    cells = [cell(arm="base", kb_seen=False), cell(kb_seen=True, fixed=4, first_try=first)]
    text = text_of(run([*cells, cell(sample=2, kb_seen=False, fixed=4)]))
    assert "The KB reached the model in 0 of 1 cell of base and 1 of 2 cells of head." in text
    assert "last try in head: net tests 2 → 4, tasks resolved 0.5 → 1." in text


def test_notes_questions_dropped_edits_and_flaky_tests_are_shown():
    cells = [
        cell(arm="base", status="no_edit", answer="Which currency?"),
        cell(dropped=("tests/conftest.py",)),
    ]
    task = TaskRecord(repo="shop", id="t1", targets=TARGETS, flaky=("test_timing",))
    text = text_of(run(cells, tasks=[task], notes=["The cap was reached."]))
    for wanted in ("Which currency?", "tests/conftest.py", "test_timing", "The cap was reached."):
        assert wanted in text


def test_a_single_arm_has_figures_and_no_comparison():
    stored = run([cell(arm="kb", fixed=3, broken=1)])
    page = Rendered(report.comment(stored))
    assert "No comparison: only kb ran." in page.text
    assert [(row["Arm"], row["Net tests"]) for row in page.rows("Fixed")] == [("kb", "2")]
    assert report.headline(stored) == report.Headline("inconclusive")


@pytest.mark.parametrize(("outcome", "said"), [("unchanged", "Unchanged"), ("not_run", "Not run")])
def test_a_run_that_measured_nothing_says_so_everywhere(outcome, said, tmp_path):
    stored = run(outcome=outcome, notes=["A maintainer can start it."])
    report.write_run(stored, tmp_path)
    files = [(tmp_path / name).read_text(encoding="utf-8") for name in ("report.md", "report.html")]
    for text in (report.comment(stored), report.summary(stored), report.terminal(stored), *files):
        assert said in text and "A maintainer can start it." in text
        assert "net tests" not in text
    assert report.headline(stored).verdict == outcome


def test_a_run_that_measured_nothing_loads_no_heavy_library(tmp_path):
    (tmp_path / "run.json").write_text(run(outcome="unchanged").model_dump_json())
    script = (
        "import sys, pathlib; from aspect_ci import report;"
        "from aspect_ci.records.run import load_run;"
        "out = pathlib.Path(sys.argv[1]); run = load_run(out);"
        "report.write_run(run, out); report.terminal(run);"
        "print(sorted({'pygal', 'pygments', 'tabulate', 'github'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "[]\n"


def _grid(repos=1, tasks=1, models=1, arms=("base", "head"), label="", **fields):
    return [
        cell(f"{label}t{t}", arm, repo=f"{label}r{r}", model=f"{label}m{m}", **fields)
        for r in range(repos)
        for t in range(tasks)
        for m in range(models)
        for arm in arms
    ]


LONG = "🧪|`" * 3000
LARGE = {
    "5000 broken tests": lambda: run([cell(arm="base"), cell(broken=5000)]),
    "20000 cells": lambda: run(_grid(repos=10, tasks=250, models=4, broken=1)),
    "many repos and models": lambda: run(_grid(repos=60, models=30, broken=1)),
    "many arms": lambda: run(_grid(arms=["base", "head", *map(str, range(300))], broken=1)),
    "long text": lambda: run(
        _grid(12, 2, 12, label=LONG, broken=(LONG,), reason=LONG, dropped=(LONG,)),
        notes=[LONG] * 200,
    ),
}


@pytest.mark.parametrize("build", LARGE.values(), ids=LARGE)
def test_a_large_run_fits_and_keeps_its_verdict_tables_and_link(build):
    stored = build()
    worse = comparison("worse", model=stored.cells[0].model)
    stored = stored.model_copy(update={"comparisons": (worse,), "verdict": "worse"})
    for render, limit in ((report.comment, 65_536 - 200), (report.summary, 1024 * 1024)):
        text = render(stored, LINK)
        assert len(text.encode()) <= limit
        page = Rendered(text)
        assert "Worse" in page.text.splitlines()[0]
        assert page.links == [LINK]
        assert page.rows("Fixed") and page.rows("Why it failed")
        assert " more" in page.text


def test_the_model_that_decided_is_not_cut_from_a_crowded_comment():
    stored = run(_grid(models=30), comparisons=[comparison("worse", model="m29", effect=-0.4)])
    text = report.comment(stored)
    assert "−40 points" in text and "20 more comparisons" in text
    assert "|" not in text.partition("<details>")[0]


def test_5000_breaks_by_one_answer_are_one_row():
    page = Rendered(report.comment(LARGE["5000 broken tests"]()))
    assert [row["Test"].partition("::")[2] for row in page.rows("Test")] == [
        "test_0 and 4,999 more"
    ]


def test_figures_that_seem_to_disagree_are_explained(judged):
    arms = (("base", 0), ("head", 4))
    cells = [cell(f"t{n}", arm, fixed=fixed) for n in range(8) for arm, fixed in arms]
    cells += [cell("t9", "base"), cell("t9", status="catastrophic", broken=300)]
    text = text_of(judged(run(cells)))
    assert "Better" in text and "−268 net tests" in text and "point against the verdict" in text


def test_report_md_adds_winners_counts_every_break_and_both_diffs(judged, tmp_path):
    cells = [cell(arm="base", fixed=1, diff="+old\n"), cell(fixed=4, broken=30, diff="+new\n")]
    report.write_run(judged(run(cells)), tmp_path)
    page = Rendered((tmp_path / "report.md").read_text(encoding="utf-8"))
    assert page.rows("Winner")[0]["Winner"] == "base by 25 points"
    assert [row["Passing"] for row in page.rows("Passing")] == ["50", "51", "24"]
    assert len(page.rows("Message")) == 30
    assert page.listings == ["+old\n", "+new\n"]


def test_the_record_is_safe_when_a_report_cannot_be_written(tmp_path):
    (tmp_path / "report.md").mkdir()
    with pytest.raises(IsADirectoryError):
        report.write_run(run(PAIR), tmp_path)
    assert load_run(tmp_path) == run(PAIR)
    assert {path.name for path in tmp_path.iterdir()} == {"run.json", "report.md"}


def _command(*arguments):
    command = [sys.executable, "-m", "aspect_ci", "report", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_the_command_renders_the_same_files_again(judged, tmp_path):
    stored = judged(busy_run())
    report.write_run(stored, tmp_path / "first")
    done = _command(tmp_path / "first", "--out", tmp_path / "second é")
    assert done.stdout.startswith(report.terminal(stored))
    for name in ("report.md", "report.html"):
        assert (tmp_path / "second é" / name).read_bytes() == (
            tmp_path / "first" / name
        ).read_bytes()


def test_the_command_refuses_a_newer_format(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 3}')
    done = _command(tmp_path / "run.json")
    assert done.returncode == 2
    assert "Upgrade aspect-ci" in done.stderr


@pytest.mark.parametrize(
    ("usual", "last", "said"),
    [
        ({"fixed": 4}, {"fixed": 4}, ["too easy"]),
        ({"fixed": 1}, {"fixed": 1}, ["too hard"]),
        ({"status": "no_edit"}, {"status": "bad_edit"}, ["No answer could be applied"]),
        ({"fixed": 4}, {"fixed": 3}, ["can detect"]),
        ({"fixed": 1}, {"fixed": 3}, ["can detect"]),
    ],
)
def test_tasks_that_leave_no_room_for_an_effect_are_named_as_the_cause(judged, usual, last, said):
    cells = [cell(f"t{n}", arm, **usual) for n in range(8) for arm in ("base", "head")]
    text = text_of(judged(run([*cells[:-1], cell("t7", "head", **last)])))
    causes = ("too easy", "too hard", "No answer could be applied", "can detect")
    assert [cause for cause in causes if cause in text] == said


def test_recorded_answers_show_no_spend_anywhere(tmp_path):
    report.write_reports(run([cell(arm="base", fixed=4), cell(fixed=4)]), tmp_path)
    for name in ("report.md", "report.html"):
        text = (tmp_path / name).read_text("utf-8")
        assert not [word for word in ("on this run", "unknown", "Tokens", "Cost") if word in text]
