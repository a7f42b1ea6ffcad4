import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspect_ci.authoring.importer.old_prompts import read_prompt

FILE = "## a\\b.py\n```python\nx = 1\n```\n\n"
REQUEST = "Export it:\n```\nid,title\n```\n\n## Criteria\n- Fast"


@pytest.mark.parametrize(
    "text",
    [
        f"# Layout\n\n```\na/\n```\n\n{FILE}# Request\n\n{REQUEST}\n\n# Output Format\n\nFiles.",
        f"{FILE}# Task: Export\n\n{REQUEST}\n\nProvide your solution as:\n```python\n# x\n```\n",
        f"{REQUEST}\n\nModify the following files:\n- a/b.py\n\nRespond with the complete file.",
        f"You are an expert.\n\n## Task\n{REQUEST}\n\n## Files to Modify\n- `./a/b.py`\n",
        f"# Task\n\n{REQUEST}\n\n{FILE}",
        f"{FILE}{REQUEST}\n",
    ],
)
def test_each_layout_gives_the_request_and_the_files(text):
    prompt = read_prompt(text)
    assert (prompt.request, list(prompt.files)) == (REQUEST, ["a/b.py"])


LINES = ["x = 1", "", "# Task", "# Request", "## Notes", "    ```", "# Output Format", "# a.py"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(st.sampled_from(LINES), max_size=6), min_size=1, max_size=3))
def test_what_files_hold_never_reaches_the_request(sources):
    files = {f"f{n}.py": "".join(f"{line}\n" for line in lines) for n, lines in enumerate(sources)}
    shown = "".join(f"## {path}\n```python\n{text}```\n\n" for path, text in files.items())
    prompt = read_prompt(f"{shown}# Request\n\n{REQUEST}\n")
    assert (prompt.request, prompt.files) == (REQUEST, files)
