from hypothesis import given, settings
from hypothesis import strategies as st

from aspect_ci.ci.shards import MOST_SHARDS, split, worth_starting


def suite(**repos):
    return {(repo, str(n)): s for repo, times in repos.items() for n, s in enumerate(times)}


def shape(seconds, count):
    shards = split(seconds, count)
    return [("".join(sorted({r for r, _ in keys})), sum(map(seconds.get, keys))) for keys in shards]


def test_a_short_run_has_one_shard_and_a_long_one_as_many_as_run_at_once():
    assert worth_starting(suite(a=[10] * 10, b=[10] * 10)) == 1
    assert worth_starting(suite(a=[60] * 10)) == 5
    assert worth_starting(suite(a=[600] * 1000)) == 20
    assert len(split(suite(a=[600] * 1000), MOST_SHARDS)) == 256


def test_shards_go_by_repo_and_by_time():
    assert shape(suite(a=[32, 11, 10, 10], b=[15, 15]), 3) == [("a", 32), ("a", 31), ("b", 30)]
    assert shape(suite(a=[50] * 6, b=[1], c=[1], d=[1]), 4) == [("a", 100)] * 3 + [("bcd", 3)]
    assert shape(suite(a=[5, 5], b=[1]), 1) == [("ab", 11)]
    assert split({}, 1) == []


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.dictionaries(st.sampled_from("abcde"), st.lists(st.floats(0, 1000), max_size=20)),
    st.integers(1, 30),
)
def test_every_task_is_in_one_shard(repos, count):
    seconds = suite(**repos)
    shards = split(seconds, count)
    assert sorted(key for keys in shards for key in keys) == sorted(seconds)
    assert len(shards) <= count and all(shards)
