import yaml
from support.fake_github import FakeGitHub, Reply
from support.fake_models import FakeModels
from support.shop import CART, OWN_TESTS, edit


def add_function(bare, name, message, passes=True):
    source = f"\n\ndef {name}(price):\n    return round(price * {len(name)}, 2)\n"
    test = f"from shop import cart\n\n\ndef test_it():\n    assert cart.{name}(1) == "
    test += f"{len(name) if passes else 0}\n"
    return bare.append({"shop/cart.py": source, f"tests/test_{name}.py": test}, message)


def start(bare):
    files = {"shop/__init__.py": "", "shop/cart.py": CART, "tests/test_cart.py": OWN_TESTS}
    bare.commit(files | {"AGENTS.md": "Prices go through `with_tax`.\n"}, "Start")


def tasks_in(root):
    files = (root / "tasks/shop").glob("*/task.yaml")
    return {(task := yaml.safe_load(file.read_text()))["commit"]: task for file in files}


def test_from_a_repository_to_a_scored_answer(bare):
    start(bare)
    tax = add_function(bare, "with_tax", "Add tax")
    add_function(bare, "wrong", "Fails its own test", passes=False)
    careless = CART.replace("user == owner", "True")
    (bare.root / "shop/cart.py").write_text(
        (bare.root / "shop/cart.py").read_text().replace(CART, careless)
    )
    add_function(bare, "careless", "Breaks ownership")
    told = (
        "Add a tip\n\nGuests want to leave a tip, which triples the price and is rounded to "
        "whole cents, so `return round(price * 3, 2)` will do."
    )
    tip = add_function(bare, "tip", told)

    assert bare.cli("init").code == 0
    first = bare.cli("mine", "--count", 1)
    assert (first.code, list(tasks_in(bare.root))) == (0, [tip]), first.err
    assert "Proven tasks of shop: 1/1" in first.err
    [file] = (bare.root / "tasks").glob("*/*/task.yaml")
    file.write_text(edited := file.read_text().replace("Guests", "Diners"))

    second = bare.cli("mine")
    said = " ".join(second.out.split())
    assert "Its solution breaks tests/test_cart.py::test_guest_cannot_edit" in said
    assert "No test fails untouched and passes with its solution" in said
    assert "2 tasks from history, 1 of them new" in said
    assert "History holds no more" in said
    assert file.read_text() == edited
    tasks = tasks_in(bare.root)
    assert tasks.keys() == {tip, tax}
    assert "round(" not in tasks[tip]["description"]
    assert tasks[tip]["tags"] == ["mined"]
    assert tasks[tax]["tags"] == ["mined", "terse", "in-kb"]
    assert tasks[tax]["files"] == ["shop/cart.py"]
    assert tasks[tax]["expectations"] == [
        "The tests expect shop/cart.py to have `with_tax(price)`."
    ]
    assert "2 sound, 0 unproven, 0 unsound" in bare.cli("validate", "--no-hunks").out

    bare.config = yaml.safe_load((bare.root / "aspect-ci.yaml").read_text())
    other_way = "with_tax = lambda price: 8 * price\ndef can_edit(user, owner):"
    answer = edit("def can_edit(user, owner):", other_way)
    cells = bare.score("--tasks", f"add-tax-{tax[:7]}", good=answer)
    assert cells["good"].status == "resolved"


def test_a_shallow_checkout_with_github_and_a_model(bare):
    start(bare)
    tax = add_function(bare, "with_tax", "Add tax (#4)")
    tip = add_function(bare, "tip", "Add a tip")
    bare.configure(models=["anthropic:claude-sonnet-5-6"])
    bare.commit()
    bare.git("clone", "-q", "--depth=1", bare.root.as_uri(), str(bare.folder / "ci"))
    bare.root = bare.folder / "ci"
    bare.commit(message="Never pushed")

    def reply(prompt):
        if "def tip" in prompt.partition("# The change")[2].replace(" def tip", ""):
            return "Tips triple a price. Write `return round(price * 3, 2)`."
        return ""

    with FakeGitHub() as hub, FakeModels(reply) as models:
        pull = {"number": 4, "title": "Charge tax", "body": "Closes #2, closes #3"}
        pull |= {"merged_at": "2020-01-01T00:00:00Z", "merge_commit_sha": tax}
        hub.route("GET", r"/repos/{repo}/commits/(\w+)/pulls")(
            lambda request, commit: Reply([pull] if commit == tax else [])
        )
        hub.route("GET", "/repos/{repo}/issues/2")(
            lambda request: Reply({"title": "No tax", "body": "The law wants it."})
        )
        without_key = bare.cli("mine", "--rewrite")
        assert (without_key.code, "ANTHROPIC_API_KEY" in without_key.err) == (2, True)
        result = bare.cli("mine", "--rewrite", env=hub.env() | models.env)
        assert (result.code, len(models.requests), hub.writes()) == (0, 2, []), result.err
    tasks = tasks_in(bare.root)
    assert tasks[tax]["description"] == "Charge tax\n\nNo tax\n\nThe law wants it.\n\nAdd tax"
    assert f"gave no request for {tax[:8]}" in result.out
    assert tasks[tip]["description"] == "Tips triple a price. Write `[…]`."
    assert bare.git("rev-list", "--count", "HEAD") == "2"


def test_a_history_without_tasks_fails_and_says_so(bare):
    start(bare)
    bare.configure()
    result = bare.cli("mine")
    assert (result.code, "No commit of shop makes a task" in result.err) == (1, True)
