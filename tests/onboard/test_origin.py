import json

import pytest

from aspect_ci.common.origin import Origin, origin_in, with_origin


@pytest.mark.parametrize(
    ("url", "repository"),
    [
        ("https://github.com/acme/aspect-ci.git", "acme/aspect-ci"),
        ("ssh://git@github.com/acme/tools.ci", "acme/tools.ci"),
        ("git@github.com:acme/aspect-ci.git", "acme/aspect-ci"),
        ("https://notgithub.com/acme/aspect-ci", None),
        ("file:///somewhere/aspect-ci", None),
    ],
)
def test_an_install_from_github_or_from_a_clone_of_it_knows_its_origin(shop, url, repository):
    commit = shop.git("rev-parse", "HEAD")
    clone = json.dumps({"url": shop.root.as_uri(), "dir_info": {}})
    assert origin_in(clone) is None
    shop.git("remote", "add", "origin", url)
    expected = repository and Origin(repository, commit)
    assert origin_in(clone) == expected
    assert origin_in(json.dumps({"url": url, "vcs_info": {"commit_id": commit}})) == expected


def test_a_workflow_is_pinned_to_the_origin():
    line = "uses: your_org/aspect-ci/.github/workflows/service.yml@v0\n"
    assert (
        with_origin(line, Origin("a/b", "123")) == "uses: a/b/.github/workflows/service.yml@123\n"
    )
    assert with_origin(line, None) == line
