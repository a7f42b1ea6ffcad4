import yaml
from support.fake_github import FakeGitHub, Reply
from support.fake_models import FakeModels
from support.plans import open_plan
from support.shop import CART, OWN_TESTS, edit


def add_function(bare, name, message, passes=True, more=None):
    source = f"\n\ndef {name}(price):\n    return round(price * {len(name)}, 2)\n"
    test = f"from shop import cart\n\n\ndef test_it():\n    assert cart.{name}(1) == "
    test += f"{len(name) if passes else 0}\n"
    return bare.append(
        {"shop/cart.py": source, f"tests/test_{name}.py": test, **(more or {})}, message
    )


def start(bare):
    files = {"shop/__init__.py": "", "shop/cart.py": CART, "tests/test_cart.py": OWN_TESTS}
    files["shop/orders.py"] = "# An order holds a cart, with its prices.\n" * 6
    bare.commit(files | {"AGENTS.md": "Prices go through `with_tax`.\n"}, "Start")


def tasks_in(root):
    files = (root / "tasks/shop").glob("*/task.yaml")
    return {(task := yaml.safe_load(file.read_text()))["commit"]: task for file in files}


def test_from_a_repository_to_a_scored_answer(bare, monkeypatch):
    monkeypatch.setenv("ASPECT_CI_CACHE", str(bare.cache))
    start(bare)
    assert bare.cli("init").code == 0
    bare.commit()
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
    prose = {
        "CHANGELOG": "- Tips (see `tip`) are new.\n",
        "docs/use.md": "Call tip(price) in cart.py before you pay.\n",
        "AGENTS.md": "Always be generous with tips.\n",
    }
    tip = add_function(bare, "tip", told, more=prose)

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
    assert tasks[tip]["description"].endswith(
        "- Tips (see `tip`) are new.\n\n"
        "From the new documentation:\nCall tip(price) in the code before you pay."
    )
    assert tasks[tip]["tags"] == ["mined"]
    assert tasks[tax]["tags"] == ["mined", "terse", "in-kb"]
    assert tasks[tax]["files"] == ["shop/cart.py", "shop/orders.py"]
    assert tasks[tax]["touches"] == {"paths": ["shop/cart.py"], "symbols": ["with_tax"]}
    assert tasks[tax]["expectations"] == [
        "Provide `with_tax(price)`, reachable as `cart.with_tax`."
    ]
    assert "2 sound, 0 unproven, 0 unsound" in bare.cli("validate", "--no-hunks").out

    bare.config = yaml.safe_load((bare.root / "aspect-ci.yaml").read_text())
    other_way = "with_tax = lambda price: 8 * price\ndef can_edit(user, owner):"
    answer = edit("def can_edit(user, owner):", other_way)
    cells = bare.score("--tasks", f"add-tax-{tax[:7]}", good=answer)
    assert cells["good"].status == "resolved"

    bare.configure(models=[{"agent": "claude-code", "model": "claude-sonnet-5-6"}])
    with open_plan(bare.root) as plan:
        assert not any(".py" in request.prompt.text for request in plan.requests)


def test_a_shallow_checkout_with_github_and_a_model(bare):
    start(bare)
    tax = add_function(bare, "with_tax", "Add tax (#4)")
    tip = add_function(bare, "tip", "Add a tip")
    add_function(bare, "odd", "Add something odd")
    bare.configure(models=["anthropic:claude-sonnet-5-6"])
    bare.commit()
    bare.git("clone", "-q", "--depth=1", bare.root.as_uri(), str(bare.folder / "ci"))
    bare.root = bare.folder / "ci"
    bare.commit(message="Never pushed")

    def reply(prompt):
        if "VERDICT" not in prompt:
            if "+def tip" in prompt:
                return "Tips triple a price. Write `return round(price * 3, 2)` in shop/cart.py."
            return "Be odd." if "+def odd" in prompt else ""
        assert "+def odd" not in prompt and "+def tip" not in prompt  # it sees no solution
        return "VERDICT: unfair\nNo rule." if "Be odd" in prompt else "VERDICT: add\n- Round it."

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
        result = bare.cli("mine", env=hub.env() | models.env)
        assert (result.code, len(models.requests), hub.writes()) == (0, 5, []), result.err
    tasks = tasks_in(bare.root)
    assert tasks[tax]["description"] == "Charge tax\n\nNo tax\n\nThe law wants it.\n\nAdd tax"
    assert "failed to word or check" in result.out
    assert ("unfair: No rule" in result.out, tasks.keys()) == (True, {tax, tip})
    assert (tasks[tip]["expectations"][-1], tasks[tip]["tags"][-1]) == ("Round it.", "rewritten")
    assert tasks[tip]["description"] == "Tips triple a price. Write `[…]` in the code."
    assert bare.git("rev-list", "--count", "HEAD") == "2"


def test_a_history_without_tasks_fails_and_says_so(bare):
    start(bare)
    bare.configure()
    result = bare.cli("mine")
    assert (result.code, "No commit of shop makes a task" in result.err) == (1, True)


def test_an_install_fault_is_reported_once_and_whole(bare):
    start(bare)
    commits = [add_function(bare, name, f"Add {name}") for name in ("tip", "fee")]
    bare.configure(repo={"install": "seq 100 115; echo No such package: $((6*7))-pad; exit 1"})
    result = bare.cli("mine")
    assert (result.code, result.out.count("No such package: 42-pad")) == (1, 1)
    assert f"Not installed, at {commits[1][:8]}, {commits[0][:8]}:" in result.out
    assert "\n".join(map(str, range(100, 116))) in result.out
