"""`report.html` in Chromium."""

import pytest
from playwright.sync_api import expect
from support.runs import TARGETS, busy_run, cell, comparison, run, run_saying

from aspect_ci import report
from aspect_ci.records.run import TaskEffect
from aspect_ci.report.highlight import line_kinds


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's page. Any error, or any request beyond the file itself, fails the test."""
    faults = []
    page = browser.new_page()
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))

    def open_run(stored):
        report.write_run(stored, tmp_path)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_run
    page.close()
    assert faults == []


def test_one_click_shows_both_diffs_the_failures_the_answer_and_the_prompt(visit):
    head = {
        "fixed": 3,
        "broken": ("test_owner",),
        "answer": "My answer é",
        "prompt": ("kb", "task"),
    }
    head["failures"] = {"test_owner": "assert 200 == 403", TARGETS[3]: "KeyError"}
    cells = [cell(arm="base", sample=n, diff=f"-gone {n}\n") for n in (1, 2)]
    cells += [cell(), cell(sample=2, diff=" same\n+added\n", **head)]
    page = visit(run(cells, texts={"kb": "The KB. ", "task": "The task."}))
    page.get_by_role("button", name="head, sample 2").click()
    left, right = page.locator(".side").first, page.locator(".side").last
    expect(left.locator(".diff .d")).to_have_text("-gone 2")
    expect(right.locator(".diff .a")).to_have_text("+added")
    first, second = (side.locator(".diff").bounding_box() for side in (left, right))
    assert first["y"] == second["y"] and first["x"] + first["width"] < second["x"]
    expect(right.locator("li")).to_have_text(
        ["test_ownerassert 200 == 403", f"{TARGETS[3]}KeyError"]
    )
    for title, content in (("Answer", "My answer é"), ("Prompt", "The KB. The task.")):
        right.get_by_text(title, exact=True).click()
        expect(right.get_by_text(content)).to_be_visible()
    left.get_by_role("button", name="sample 1").click()
    expect(left.locator(".diff")).to_have_text("-gone 1")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_the_grid_filters(visit, judged):
    cells = [cell(task, "base", fixed=2) for task in ("Alpha", "beta", "gamma")]
    cells += [cell("Alpha", fixed=4), cell("beta", broken=1), cell("gamma", status="missing")]
    page = visit(judged(run(cells)))
    names = page.locator("#grid tbody code")
    expect(names).to_have_text(["shop/beta", "shop/Alpha", "shop/gamma"])
    page.fill("#search", "ALPHA shop")
    expect(names).to_have_text(["shop/Alpha"])
    page.fill("#search", "")
    page.select_option("#status", "missing")
    expect(names).to_have_text(["shop/gamma"])
    page.select_option("#status", "")
    page.select_option("#move", label="Did worse")
    expect(names).to_have_text(["shop/beta"])


def test_2000_cells_are_paged_and_all_reachable(visit, judged):
    page = visit(judged(busy_run(repos=4, tasks=42, models=2)))
    expect(page.locator("#grid tbody tr")).to_have_count(100)
    for _ in range(3):
        page.click("#more")
    expect(page.locator("#grid button")).to_have_count(2016)
    expect(page.locator("#more")).to_be_hidden()
    page.select_option("#model", "openai:model-1")
    expect(page.locator("#count")).to_contain_text("100 of 168")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_charts_draw_each_figure_at_its_place(visit):
    cells = [cell("up", "base", fixed=1), cell("up", fixed=4)]
    cells += [cell("down", "base", repo="blog", fixed=2), cell("down", repo="blog", broken=3)]
    per_task = [
        TaskEffect(repo="shop", task="up", a=0, b=1),
        TaskEffect(repo="blog", task="down", a=0.5, b=0),
    ]
    found = comparison(effect=0.5, interval=(0, 1), per_task=per_task)
    page = visit(run(cells, comparisons=[found]))
    bars, dots = page.locator("svg").first, page.locator("svg.effects")

    def at(chart, axis, text):
        return middle(chart.locator(f".axis.{axis} text").get_by_text(text, exact=True))

    for repo, figures in (("shop", ("1", "4")), ("blog", ("2", "−3"))):
        heights = [middle(bars.locator(".value").get_by_text(f, exact=True))[1] for f in figures]
        assert heights[0] < at(bars, "y", repo)[1] < heights[1]
    widths = sorted(bar.bounding_box()["width"] for bar in bars.locator(".bar rect").all())
    assert [width / widths[0] for width in widths] == pytest.approx([1, 2, 3, 4], abs=0.05)
    for name, tick in (("shop/up", "+100"), ("blog/down", "−50"), ("Overall", "+50")):
        dot = middle(dots.locator(".dots", has_text=name).locator("circle"))
        assert dot == pytest.approx((at(dots, "x", tick)[0], at(dots, "y", name)[1]), abs=3)
    line = dots.locator(".color-3 .line").bounding_box()
    ends = [at(dots, "x", tick)[0] for tick in ("0", "+100")]
    assert [line["x"], line["x"] + line["width"]] == pytest.approx(ends, abs=6)


def test_the_page_fits_a_phone_and_follows_the_colour_scheme(visit, judged):
    page = visit(judged(busy_run(arms=("baseline", "kb", "swapped"))))
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#grid button").last.click()
    expect(page.locator(".side h3")).to_have_text(["baseline", "swapped"])
    expect(page.locator(".side h3").last).to_be_in_viewport()
    assert page.locator("dialog").evaluate("node => node.scrollWidth <= node.clientWidth")
    reds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        reds.append(int(colour[4:].split(",")[0]))
    assert reds[0] > 200 and reds[1] < 50


def test_outside_text_stays_text(visit):
    text = "</script></title><!--<img src=x onerror=alert(1)>\"'$title"
    page = visit(run_saying(text))
    page.locator("#grid button").nth(2).click()
    expect(page.locator(".side").last.locator(".diff")).to_have_text(text)
    expect(page.locator("#change .diff")).to_have_text(text)
    expect(page.locator(".notices li")).to_have_text(text)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert page.get_by_role("link", name="Transcript").get_attribute("href").startswith("./%3C")


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        (run(outcome="unchanged"), "Unchanged"),
        (run([cell(arm="kb")]), "only kb ran"),
        (run([cell(arm=arm, status="missing") for arm in ("base", "head")]), "No comparison"),
    ],
)
def test_bare_runs_open(visit, stored, said):
    page = visit(stored)
    expect(page.locator("h1")).to_contain_text(said)
    expect(page.locator("#grid button")).to_have_count(len(stored.cells))


def test_the_standalone_chart_is_styled_without_the_page(browser, tmp_path):
    file = tmp_path / "chart.svg"
    file.write_text(report.net_tests_svg(busy_run()), encoding="utf-8")
    page = browser.new_page()
    page.goto(file.as_uri())
    fills = page.locator(".bar rect").evaluate_all("all => all.map(n => getComputedStyle(n).fill)")
    page.close()
    assert len(fills) == 4 and len(set(fills)) == 2


def test_every_line_of_an_odd_diff_keeps_its_kind():
    assert line_kinds("@@ -1 +1 @@\n\n a\r\n-b\x0c+x\n+c\n\\ No newline\n+") == "hccdaca"
