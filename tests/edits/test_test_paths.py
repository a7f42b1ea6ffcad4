import pytest

from aspect_ci.common.test_paths import is_test_file, is_test_module

MODULES = """
tests/test_a.py pkg/test_a.py pkg/a_test.py shop/tests.py web/a.test.tsx web/a.spec.mjs
web/__tests__/a.js pkg/a_test.go spec/a_spec.rb core/src/test/java/CartTest.java
Shop.Tests/CartTests.cs tests/cli.rs
"""
SUPPORT = """
conftest.py pkg/conftest.py tests/__init__.py backend/app/tests/utils/user.py test/helpers.py
tests/data/a.json web/__snapshots__/a.test.js.snap web/__mocks__/fs.js pkg/testdata/in.txt
testing/util.py packages/a/test/helper.js Tests/helper.py integration_tests/db.py
"""
SOURCE = """
src/click/testing.py django/test/client.py src/jinja2/tests.py numpy/testing/utils.py
pkg/contest.py pkg/latest.py contests/views.py src/main/java/SpeedTest.java src/lib.rs
app/fixtures/initial.json web/latest.js docs/testing.md pytest.py
"""


@pytest.mark.parametrize(
    ("path", "module", "file"),
    [(path, True, True) for path in MODULES.split()]
    + [(path, False, True) for path in SUPPORT.split()]
    + [(path, False, False) for path in SOURCE.split()],
)
def test_kinds_of_path(path, module, file):
    assert (is_test_module(path), is_test_file(path)) == (module, file)
