import pytest
import yaml
from support.shop import CART

from aspect_ci.records.suite import Touches
from aspect_ci.suite.touches import changed_symbols


def task_of(shop, load, commit, **fields):
    written = {"description": "Do it.", "commit": commit, **fields}
    shop.write({"tasks/shop/past/task.yaml": yaml.safe_dump(written)})
    return {task.id: task for task in load().suite.repos[0].tasks}


def test_data_that_only_tests_read_is_hidden_with_them(shop, load):
    data = {"fixtures/cases.json": "[]", "samples/one.csv": "1"}
    shipped = {"shop/rates.json": "{}", "shop/rates.py": "open('shop/rates.json')"}
    test = "open('fixtures/cases.json'); open('shop/rates.json'); Path('samples').iterdir()"
    commit = shop.commit(data | shipped | {"tests/test_new.py": test})
    task = task_of(shop, load, commit)["past"]
    assert (set(task.hidden), set(task.solution)) == ({*data, "tests/test_new.py"}, set(shipped))


def test_a_task_from_before_the_tests_moved_lets_the_runner_find_them(shop, load):
    commit = shop.commit({"shop/new.py": "", "tests/test_new.py": ""})
    shop.git("mv", "tests", "checks")
    shop.configure(repo={"tests": ["checks"]})
    shop.commit()
    task = task_of(shop, load, commit)["past"]
    assert (task.problem, task.runner.tests) == ("", None)


def test_every_task_knows_what_it_touches(shop, load):
    shop.task("unsolved", solution=None)
    changed = {"shop/cart.py": CART + "\n\ndef tax():\n    return 0\n", "tests/test_new.py": ""}
    commit = shop.commit(changed)
    assert {name: task.touches for name, task in task_of(shop, load, commit).items()} == {
        "discount": Touches(paths=["shop/cart.py"], symbols=["total"]),
        "past": Touches(paths=["shop/cart.py"], symbols=["tax"]),
        "unsolved": Touches(paths=["shop/cart.py"]),
    }
    odd = task_of(shop, load, shop.commit({"a:b.bin": "\0", "caf\udce9.bin": "\0"}))["past"]
    assert odd.touches.paths == ("caf?.bin",)
    written = {"paths": ["a.py"], "symbols": ["secret_name"]}
    assert task_of(shop, load, commit, touches=written)["past"].touches == Touches(**written)


@pytest.mark.parametrize(
    ("code", "symbols"),
    [
        ("class A:\n  def f(): pass\n  def g(\n    x,\n  ):\n    if x:\n      y = 1", {"A", "g"}),
        ("LIMIT: int = 1", {"LIMIT"}),
        ("export class A {\n  async g(x: T): U {\n    if (x) {\n      go(1)", {"A", "g"}),
        ("export const g = async (x) => {\n  return 1", {"g"}),
        ("func (a *A) G(x int) error {\n\treturn 1", {"G"}),
        ("impl<T> Show for A<T> {\n    pub(crate) fn g() {\n        1", {"A", "g"}),
        ("public class A {\n  public List<T> g(int x) throws E {\n    return 1;", {"A", "g"}),
    ],
)
def test_the_symbols_around_a_changed_line(code, symbols):
    assert set(changed_symbols(code.split("\n"), code.replace("1", "2").split("\n"))) == symbols
