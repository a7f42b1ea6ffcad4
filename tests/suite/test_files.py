"""Config and task files, as people write them."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support.plans import prompts_of

from aspect_ci.common.errors import InputError
from aspect_ci.suite import Config, TaskFile
from aspect_ci.suite.yaml_file import parse_model, parse_yaml

REPOS = "repos:\n  shop:\n    kb: AGENTS.md\n"


def config(text):
    return parse_model(text if isinstance(text, bytes) else text.encode(), "aspect-ci.yaml", Config)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (REPOS + "sampels: 3", 'aspect-ci.yaml: sampels: unknown key. Did you mean "samples"?'),
        (REPOS + "    timout: 3", 'repos.shop.timout: unknown key. Did you mean "timeout"?'),
        (REPOS + "models: [{provider: openai, model: m, baseurl: x}]", 'Did you mean "base_url"?'),
        (REPOS + "Samples: 3", 'Did you mean "samples"?'),
        (REPOS + "samples: 0", "samples: should be greater than 0"),
        (
            REPOS + "max_cost: $25",
            'max_cost: should be a valid number, unable to parse string as a number, not "$25"',
        ),
        (REPOS + "max_cost: .nan", "max_cost"),
        (REPOS + "models: [claude-sonnet-5-6]", 'write "provider:model"'),
        (REPOS + "models: [openai:a, openai:a]", "appears twice"),
        (REPOS + "    kb: other.md", 'line 4: "kb" appears twice'),
        (REPOS + "    tests: [../outside]", "outside the repo"),
        (REPOS + "    test_command: npm test", "both test_command and junit"),
        (REPOS + "arms: {head: {}}", "built in"),
        ("repos:\n\tshop: {}", "Indent with spaces"),
        ("repos:\n  shop:\n    kb: [*.md]", "single quotes"),
        (REPOS + "samples:\xa03\nmax_cost: 1", "no-break spaces"),
        (f"```yaml\n{REPOS}```", "Remove the code fence"),
        ("", "repos: is required"),
        ("- a", "should be a mapping"),
        ("repos: {caf\xe9: {}}".encode("cp1252"), "UTF-8"),
        ("a: " + "[" * 30 + "]" * 30, "20 levels"),
        ("a: " + "[" * 200_000, "line 1"),
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60)),
            "aliases expanded",
        ),
        ("a: &a [*a]", "aliases expanded"),
        ("#" * 2_000_000, "limit of 1 MB"),
        ("a: !!python/object/apply:os.getcwd []", "line 1"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_named_with_its_remedy(text, message):
    with pytest.raises(InputError) as caught:
        config(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "ref", ["1234567", "0123456", "1234e56", "12_3456", "1.10", "no", "2024-01-01"]
)
def test_a_revision_stays_as_it_was_typed(ref):
    assert config(f"{REPOS}    ref: {ref}\n    python: 3.10").repos["shop"].ref == ref
    assert parse_model(f"description: x\ncommit: {ref}".encode(), "t", TaskFile).commit == ref


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_way_a_config_is_saved_makes_no_difference(encoding):
    text = f"{REPOS}    python: 3.10\n    env: {{DEBUG: true, PORT: 80}}\nsamples: 2\ntemplate:\n"
    found = config(text.replace("\n", "\r\n").encode(encoding))
    repo = found.repos["shop"]
    assert (found.samples, repo.kb, repo.python) == (2, ("AGENTS.md",), "3.10")
    assert repo.env == {"DEBUG": "true", "PORT": "80"}


def test_a_repo_with_nothing_under_it_has_the_defaults():
    assert config("repos:\n  shop:\n").repos["shop"].source == "."


def test_other_spellings_of_names_and_paths(shop, load):
    (shop.root / "aspect-ci.yaml").rename(shop.root / "Aspect-CI.yml")
    folder = shop.root / "tasks/shop/discount"
    shop.write({"shop/caf\xe9 menu.py": "\ufeffA = '\xe9'\r\n"})
    (folder / "task.yaml").unlink()
    (folder / "Task.YML").write_text("description: Do it.\nfiles: ['.\\shop\\caf\xe9 menu.py']\n")
    (folder / "hidden").rename(folder / "Hidden")
    folder.rename(folder.with_name("r\xe9duction 1"))
    (shop.root / "AGENTS.md").rename(shop.root / "agents.md")
    shop.commit()
    plan = load()
    task = plan.tasks["shop", "r\xe9duction 1"]
    prompt = prompts_of(plan)["shop", task.id]["kb"].text
    assert list(task.hidden) == ["tests/test_discount.py"]
    assert "shop/caf\xe9 menu.py\n```\nA = '\xe9'\n```" in prompt
    assert "fractions of one" in prompt


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda shop: shop.task("discount", files=["shop/carts.py"]),
            'Did you mean "shop/cart.py"',
        ),
        (lambda shop: shop.task("discount", commit="abcdef1"), "Remove `commit`"),
        (lambda shop: shop.write({"tasks/shop/discount/task.yaml": None}), "has no task.yaml"),
        (lambda shop: shop.configure(tasks="elsewhere"), "has no tasks"),
        (lambda shop: shop.configure(repo={"tests": ["test"]}), 'has no "test"'),
        (lambda shop: shop.configure(repo={"source": "gone"}), "there is no folder"),
        (
            lambda shop: shop.configure(repo={"ref": "nowhere"}),
            '"nowhere" is not in that repository',
        ),
        (lambda shop: shop.configure(samples=60_000), "limit of 100,000"),
        (lambda shop: shop.write({"AGENTS.md": "x" * (5 << 20)}), "limit of 4 MB"),
        (lambda shop: shop.write({"AGENTS.md": "hi".encode("utf-16")}), "Save it as UTF-8"),
        (lambda shop: shop.write({"shop/cart.py": "x" * (2 << 20)}), "at most 1 MB"),
    ],
)
def test_a_suite_is_checked_before_anything_runs(shop, load, change, message):
    change(shop)
    with pytest.raises(InputError) as caught:
        load()
    assert message in str(caught.value)


scalars = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), min_size=1)
documents = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(scalars, inner), max_leaves=8
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(documents, st.binary(max_size=40))
def test_text_survives_and_noise_gives_a_message(document, noise):
    assert parse_yaml(yaml.safe_dump(document).encode(), "file") == document
    with pytest.raises(InputError, match=r"aspect-ci\.yaml"):
        config(noise)
