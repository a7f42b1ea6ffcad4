"""`report.html` in Chromium."""

import pytest
from playwright.sync_api import expect
from support.runs import MODEL, TARGETS, busy_run, cell, comparison, run, run_saying

from aspect_ci import report
from aspect_ci.agents.transcript import Transcript
from aspect_ci.records.run import Observation, Pooled, RuleResult, TaskEffect
from aspect_ci.report.highlight import line_kinds


def cells_of(page):
    return page.locator("#grid .cell")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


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
    for title, content in (("Reply", "My answer é"), ("Prompt", "The KB. The task.")):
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
    page.get_by_role("searchbox").fill("ALPHA shop")
    expect(names).to_have_text(["shop/Alpha"])
    page.click("#clear")
    page.select_option("[name=status]", "missing")
    expect(names).to_have_text(["shop/gamma"])
    page.select_option("[name=effect]", label="Did worse")
    expect(names).to_have_text([])
    page.click("#clear")
    expect(names).to_have_count(3)
    page.select_option("[name=effect]", label="Did worse")
    expect(names).to_have_text(["shop/beta"])


def test_matching_cells_stand_out_by_status_arm_and_test_name(visit):
    cells = [cell(t, arm, status="catastrophic", broken=2) for t, arm in ("ax", "by")]
    cells += [cell("a", "y", broken=2), cell("b", "x"), cell("c", "x"), cell("c", "y")]
    page = visit(run(cells))

    def lit():
        script = "all => all.filter(n => getComputedStyle(n).opacity == 1).map(n => n.ariaLabel)"
        return [name.partition(", sample")[0] for name in cells_of(page).evaluate_all(script)]

    page.select_option("[name=status]", "catastrophic")
    assert lit() == ["shop/a, x", "shop/b, y"] and cells_of(page).count() == 4
    expect(page.locator("#count")).to_have_text("2 matching cells. Showing 2 of 2 rows.")
    page.select_option("[name=arm]", "y")
    assert lit() == ["shop/b, y"]
    page.click("#clear")
    assert len(lit()) == 6
    page.get_by_role("searchbox").fill("old.py::test_1")
    assert lit() == ["shop/a, y"]
    page.get_by_role("searchbox").fill("test_case_3")  # a target of every task
    assert len(lit()) == 6


def test_a_cell_and_the_filters_survive_a_reload_and_back_closes_the_cell(visit):
    cells = [cell(t, arm, n) for t in ("a&b=é #", "c") for arm in ("base", "head") for n in (1, 2)]
    page = visit(run(cells))
    dialog, names = page.locator("dialog"), page.locator("#grid tbody code")
    page.get_by_role("searchbox").fill("b=é")
    page.get_by_role("link", name="Results").click()
    page.get_by_role("button", name="head, sample 1").click()
    dialog.get_by_role("button", name="head, sample 2").click()
    shared = page.url
    page.reload()
    expect(page.locator(".side").last).to_contain_text("sample 2: unresolved")
    page.go_back()
    expect(dialog).to_be_hidden()
    expect(names).to_have_text(["shop/a&b=é #"])
    page.go_forward()
    dialog.get_by_role("button", name="Close").click()
    page.wait_for_url(lambda url: "task=" not in url)

    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("b=é")
    expect(names).to_have_count(1)

    page.goto("about:blank")
    page.goto(shared)  # as someone who was sent it
    expect(dialog).to_contain_text("shop/a&b=é #")
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: url.startswith("file:") and "task=" not in url)
    page.goto(shared.partition("#")[0] + "#status=gone&task=gone&by=x&in=head")
    expect(names).to_have_count(2)
    expect(dialog).to_be_hidden()


def test_a_task_a_failure_and_a_dot_open_their_cell(visit, judged):
    cells = [cell(t, arm, n, fixed=2) for t in "abc" for arm in ("base", "head") for n in (1, 2)]
    cells[3] = cell("a", "head", 2, fixed=4)
    cells[7] = cell("b", "head", 2, broken=1, failures={"tests/test_old.py::test_0": "Boom"})
    page = visit(judged(run(cells)))
    for clicked, task, sample in (
        (page.get_by_role("button", name="shop/c", exact=True), "shop/c", 1),
        (page.locator("#failures").get_by_text("Boom"), "shop/b", 2),
        (page.locator(".dots", has_text="shop/a").locator("circle"), "shop/a", 1),
        (page.locator(".dots", has_text="shop/b").locator("circle"), "shop/b", 1),
    ):
        clicked.click()
        expect(page.locator("#detail-title code")).to_have_text(task)
        expect(page.locator(".side").last).to_contain_text(f"sample {sample}:")
        page.go_back()
        expect(page.locator("dialog")).to_be_hidden()


def test_the_grid_is_one_tab_stop_with_arrow_keys(visit):
    page = visit(run([cell(t, arm) for t in "ab" for arm in ("base", "head")]))
    page.focus("[name=effect]")
    for key in ("Tab", "ArrowRight", "ArrowDown", "End", "ArrowRight"):
        page.keyboard.press(key)
    last = page.locator("#grid").get_by_role("button", name="shop/b, head, sample 1")
    expect(last).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#detail-title code")).to_have_text("shop/b")
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "task=" not in url)
    expect(last).to_be_focused()
    page.keyboard.press("Shift+Tab")
    expect(page.locator("[name=effect]")).to_be_focused()
    page.keyboard.press("Tab")
    expect(last).to_be_focused()


def test_only_a_click_that_is_all_outside_closes_the_dialog(visit):
    page = visit(run([cell(arm="base"), cell(diff="+some text\n")]))
    cells_of(page).last.click()
    text, outside, empty = middle(page.locator(".side .a")), (4, 300), (600, 690)
    for start, end in ((text, outside), (empty, empty), (outside, outside)):
        expect(page.locator("dialog")).to_be_visible()
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end)
        page.mouse.up()
    expect(page.locator("dialog")).to_be_hidden()


def test_a_reply_with_no_edit_comes_first_and_a_long_diff_lists_its_files(visit):
    paths = [f"app/part {n}.py" for n in range(5)]
    diff = "".join(
        f"diff --git a/{p} b/{p}\n--- a/{p}\n+++ b/{p}\n@@ -1 +1,60 @@\n-old\n" + f"+in {p}\n" * 60
        for p in paths
    )
    asked = cell(status="no_edit", answer="Which currency?")
    page = visit(run([cell(arm="base", diff=diff, broken=15), asked]))
    cells_of(page).last.click()
    expect(page.locator("dialog").get_by_text("Which currency?")).to_be_in_viewport()
    expect(page.locator(".files li")).to_have_text([f"{path} +60 −1" for path in paths])
    page.get_by_role("button", name=paths[3]).click()
    expect(page.get_by_text(f"+in {paths[3]}").first).to_be_in_viewport()
    page.keyboard.press("Escape")
    page.wait_for_url(lambda url: "task=" not in url)
    page.set_viewport_size({"width": 320, "height": 600})
    cells_of(page).last.click()
    expect(page.locator("dialog").get_by_text("Which currency?")).to_be_in_viewport()


def test_the_top_answers_three_questions_and_rules_show_their_violating_lines(visit, judged):
    cells = []
    for n in range(8):
        broke = {"rules": {"log": "violated"}, "violations": {"log": f"print({n})"}}
        cells += [cell(f"t{n}", "base", **broke), cell(f"t{n}", rules={"log": "followed"})]
    about = {"repo": "shop", "model": MODEL, "a": "base", "b": "head", "change": "added"}
    rule = RuleResult(id="log", says="Never print.", **about)
    page = visit(judged(run(cells, rules=[rule], spent=2)))
    expect(page.locator("header li")).to_contain_text(
        ["Does it do what it says? Yes.", "Does it break anything?", "What does it cost?"]
    )
    expect(page.locator(".next")).to_be_in_viewport()
    page.locator("#rules summary").click()
    page.locator("#rules").get_by_text("print(5)").click()
    expect(page.locator("#detail-title code")).to_have_text("shop/t5")
    expect(page.locator(".side").first.locator("li").first).to_have_text("Never print.print(5)")
    page.go_back()
    page.select_option("[name=rule]", "log")
    expect(page.locator("#grid .match")).to_have_count(8)


def test_an_agents_transcript_is_in_the_page(visit, tmp_path):
    use = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "ls <b>"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "cart.py"}
    messages = [{"role": "user", "content": "Fix it."}, {"role": "assistant", "content": [use]}]
    transcript = Transcript()
    transcript.add({"messages": messages[:1]}, "Looking.")
    transcript.add({"messages": [*messages, {"role": "user", "content": [result]}]}, "Done.")
    file = tmp_path / "transcripts/one.json"
    file.parent.mkdir()
    file.write_text(transcript.text("Finished.", ""))
    page = visit(run([cell(transcript="transcripts/one.json")]))
    file.unlink()
    cells_of(page).click()
    page.get_by_text("Transcript", exact=True).click()
    expect(page.locator(".transcript li")).to_have_text(
        [
            "User Fix it.",
            "ModelLooking.",
            "Calls Bashcommand: ls <b>",
            "Resultcart.py",
            "ModelDone.",
            "Finished.",
        ]
    )


def test_an_arm_that_stored_answers_stand_for_says_so(visit):
    seen = [Observation(status="resolved", score=1)] * 12
    pooled = Pooled(repo="shop", task="t2", model=MODEL, arm="base", observations=seen)
    page = visit(run([cell(arm="base"), cell(), cell("t2")], pooled=[pooled]))
    expect(page.locator("#grid tbody tr").last).to_contain_text("12 from earlier nights")
    page.get_by_role("button", name="shop/t2", exact=True).click()
    expect(page.locator(".side").first).to_contain_text("12 from earlier nights")


def test_2000_cells_are_paged_and_all_reachable(visit, judged):
    page = visit(judged(busy_run(repos=4, tasks=42, models=2)))
    expect(page.locator("#grid tbody tr")).to_have_count(100)
    for _ in range(3):
        page.click("#more")
    expect(cells_of(page)).to_have_count(2016)
    expect(page.locator("#more")).to_be_hidden()
    page.select_option("[name=model]", "openai:model-1")
    expect(page.locator("#count")).to_contain_text("100 of 168")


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
        row = at(dots, "y", name if name == "Overall" else "Each task")[1]
        assert dot == pytest.approx((at(dots, "x", tick)[0], row), abs=3)
    line = dots.locator(".color-3 .line").bounding_box()
    ends = [at(dots, "x", tick)[0] for tick in ("0", "+100")]
    assert [line["x"], line["x"] + line["width"]] == pytest.approx(ends, abs=6)


def test_charts_of_one_kind_share_a_scale_and_fill_their_cards(visit, judged):
    arms = {"base": 0, "head": 1, "best": 4}
    page = visit(
        judged(run([cell(f"t{n}", a, fixed=k) for n in range(8) for a, k in arms.items()]))
    )
    small, large = (bar.bounding_box()["width"] for bar in page.locator(".color-1 .bar rect").all())
    assert large / small == pytest.approx(4, abs=0.1)
    first, second = (c.locator(".axis.x text") for c in page.locator("svg.effects").all())
    assert first.all_text_contents() == second.all_text_contents()
    for card in page.locator("figure").all():
        assert card.locator("svg").bounding_box()["height"] > 0.75 * card.bounding_box()["height"]


CUT_TEXT = """() => [...document.querySelectorAll("td, th, li, p, svg text")].filter(node => {
  const range = document.createRange();
  range.selectNodeContents(node);
  const text = range.getBoundingClientRect();
  const frame = (node.closest(".scroll, svg") ?? document.body).getBoundingClientRect();
  return text.width && (text.left < frame.left - 1 || text.right > frame.right + 1);
}).map(node => node.textContent)"""


def test_no_number_is_cut_at_any_width(visit, judged):
    page = visit(judged(busy_run(models=2, samples=5, arms=("baseline", "kb", "swapped"))))
    page.locator("summary").evaluate_all("all => all.forEach(node => node.click())")
    for width in (1280, 768, 390, 320):
        page.set_viewport_size({"width": width, "height": 740})
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate(CUT_TEXT) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert bool(page.locator(".stacked").count()) == (width < 1280)


def test_the_page_fits_a_phone_and_follows_the_colour_scheme(visit, judged):
    page = visit(judged(busy_run(arms=("baseline", "kb", "swapped"))))
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    cells_of(page).last.click()
    expect(page.locator(".side h3")).to_have_text(["swapped", "baseline"])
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
    cells_of(page).nth(2).click()
    expect(page.locator(".side").last.locator(".diff")).to_have_text(text)
    expect(page.locator("#change .diff")).to_have_text(text)
    expect(page.locator(".notices li")).to_have_text(text)
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    page.get_by_text("Transcript", exact=True).click()
    assert page.get_by_role("link", name="whole file").get_attribute("href").startswith("./%3C")


def test_emoji_and_persian_keep_their_joiners(visit):
    text = "👩\u200d💻 می\u200cخواهم"
    page = visit(run_saying(text))
    for place in (".notices li", "#change .diff", "#failures td code", "svg .axis.y text"):
        assert text in page.locator(place).first.text_content()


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
    expect(cells_of(page)).to_have_count(len(stored.cells))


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
