import random
from statistics import fmean
from xml.etree import ElementTree

import cmarkgfm
from support.nights import night, sampled

from aspect_ci.history.entry import History, TaskState
from aspect_ci.history.noise import noise_of
from aspect_ci.history.trend import trend_of
from aspect_ci.report.history import drop_issue, trend_markdown, trend_pages, trend_text

GOOD, BAD = [1] * 12, [0] * 12


def trend(*entries):
    return trend_of(History(entries))


def series(*scores):
    return trend(*(night(day, row) for day, row in enumerate(scores))).series[0]


def test_a_move_says_what_it_coincides_with():
    found = trend(
        night(0, GOOD),
        night(1, GOOD, code="new"),
        night(2, BAD, code="new", kb="new"),
        night(3, GOOD, code="new", kb="new", state={"digest": "new"}),
        night(4, BAD, code="new", kb="new", state={"digest": "new"}),
    )
    assert [(n.move, n.changed) for n in found.series[0].nights] == [
        (None, ()),
        (None, ("code",)),
        ("down", ("KB",)),
        ("up", ("model",)),
        ("down", ()),
    ]
    text = trend_text(found)
    assert "On 2027-01-03 the score fell by 100 points, together with a change of KB." in text
    assert "On 2027-01-05 the score fell by 100 points, with no change of" in text


def test_a_drop_lasts_until_most_of_it_is_made_up():
    assert series(GOOD, *[BAD] * 20).drop.first.entry.workflow == "1"
    assert series(GOOD, BAD, [1] * 7 + [0] * 5).drop  # no longer significant, but far from over
    assert series(GOOD, BAD, [1] * 10 + [0] * 2).drop is None
    further = series(GOOD, [0.5] * 12, [0.5] * 12, BAD).drop
    assert (further.first.entry.workflow, further.latest.entry.workflow) == ("1", "3")


def test_what_is_no_drop():
    assert series([1] * 5, [0] * 5).drop is None  # too few tasks to tell
    assert series(GOOD, [0.99] * 12).drop is None  # too small to matter
    assert series(GOOD, GOOD + BAD * 3).drop is None  # hard tasks were added
    edited = {f"shop/t{n}": TaskState(digest="edited") for n in range(12)}
    assert trend(night(0, GOOD), night(1, BAD, tasks=edited)).series[0].drop is None
    outage = night(2, BAD, state={"complete": False})
    assert trend(night(0, GOOD), outage).series[0].drop is None
    assert trend(night(0, GOOD), night(1, BAD), outage).series[0].drop  # and no recovery


def test_chance_seldom_makes_a_drop_and_a_real_one_is_found():
    rng, falls, found = random.Random(1), 0, 0
    for _ in range(10):
        chances = [rng.betavariate(1, 1) for _ in range(20)]
        rows = [sampled(rng, chances) for _ in range(30)]
        nights = series(*rows, sampled(rng, [chance / 3 for chance in chances])).nights
        falls += sum(n.move == "down" for n in nights[:-1])
        found += nights[-1].move == "down"
    assert falls <= 3 and found >= 8  # of 290 nights, and of 10 drops


def test_noise_covers_most_differences_between_identical_runs():
    rng, within = random.Random(2), []
    for _ in range(300):
        chances = [rng.random() for _ in range(20)]
        entries = [night(day, sampled(rng, chances)) for day in range(2)]
        [noise] = noise_of(entries, entries[-1])
        within.append(
            abs(fmean(sampled(rng, chances)) - fmean(sampled(rng, chances))) <= noise.spread
        )
    assert 0.92 <= fmean(within) <= 0.99


def test_noise_comes_only_from_identical_inputs_and_answers_of_their_own():
    first = night(0, [1, 0])
    for other in ({"kb": "new"}, {"code": "new"}, {"fresh": False}, {"state": {"digest": "new"}}):
        assert noise_of([first, night(1, [0, 0], **other)], first) == ()
    entries = [first, night(1, [1, 1])]
    assert noise_of(entries, night(2, [0]))[0].spread == 0  # on the tasks of the run at hand
    assert noise_of(entries, first)[0].spread > 0.9
    assert noise_of(entries, night(2, [0, 0, 0])) == ()


def test_weak_tasks_are_listed():
    tasks = {"shop/t0": TaskState(digest="task", flaky=2), "shop/t1": TaskState(digest="task")}
    found = trend(night(0, [1, 0], tasks=tasks), night(1, [0, 0]), night(2, [0, 0, 0]))
    assert (found.flaky, found.alike) == ({"shop/t0": 1}, {"shop/t1": 3})


def test_names_stay_text_on_every_page():
    name = "<script>|`@octocat\n::error::x"
    found = trend(night(0, GOOD, model=name), night(1, BAD, model=name, commit=name))
    pages = trend_pages(found)
    for file in ("trend.svg", "badge.svg"):
        assert not any("script" in node.tag for node in ElementTree.fromstring(pages[file]).iter())
    assert "score dropped" in pages["badge.svg"]
    assert "\n::error" not in trend_text(found)
    for text in (trend_markdown(found), drop_issue(found, name, "https://example.com")[1]):
        html = cmarkgfm.github_flavored_markdown_to_html(text)
        assert "<code>&lt;script&gt;|`@octocat ::error::x</code>" in html and "<script" not in html
