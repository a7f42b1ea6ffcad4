"""What real reporters wrote on good and bad days, less their times and stack traces."""

import pytest

from aspect_ci.testing.junit import BadResults, read_junit

GO = '<properties><property name="go.version" value="go1.26.3"/></properties>'
REPORTS = {
    "CTest 3.25": (
        """<testsuite name="(empty)" tests="4" hostname="">
        <testcase name="ok" classname="ok" status="run"/>
        <testcase name="bad" classname="bad" status="fail"><failure message=""/></testcase>
        <testcase name="off" classname="off" status="disabled"><system-out>Disabled</system-out>
        </testcase><testcase name="absent" classname="absent" status="notrun">
        <skipped message="Unable to find executable"/></testcase></testsuite>""",
        "ok:passed bad:failed off:skipped absent:skipped",
    ),
    "GoogleTest 1.12": (
        """<testsuites><testsuite name="A" tests="3">
        <testcase name="Ok" file="g.cc" status="run" result="completed" classname="A"/>
        <testcase name="DISABLED_Off" status="notrun" result="suppressed" classname="A"/>
        <testcase name="Bad" status="run" result="completed" classname="A">
        <failure message="g.cc:5"/></testcase></testsuite></testsuites>""",
        "Ok:passed DISABLED_Off:skipped Bad:failed",
    ),
    "gotestsum --rerun-fails": (
        f"""<testsuites><testsuite tests="4" name="ex/m/a">{GO}
        <testcase classname="ex/m/a" name="TestBad"><failure message="Failed"/></testcase>
        <testcase classname="ex/m/a" name="TestSecond"><failure message="Failed"/></testcase>
        <testcase classname="ex/m/a" name="TestBad"><failure message="Failed"/></testcase>
        <testcase classname="ex/m/a" name="TestSecond"/></testsuite>
        <testsuite tests="0" name="ex/m/b">{GO}<testcase classname="" name="TestMain">
        <failure message="Failed">FAIL ex/m/b [build failed]</failure></testcase>
        </testsuite></testsuites>""",
        "TestBad:failed TestSecond:passed ex/m/b:error",
    ),
    "pytest --reruns 2, under another suite name": (
        """<testsuites><testsuite name="shop" tests="3" hostname="vm">
        <testcase classname="" name="test_b"><error message="collection failure"/></testcase>
        <testcase classname="a" name="bad"/><testcase classname="a" name="bad"/>
        <testcase classname="a" name="bad"><failure message="assert 0"/></testcase>
        <testcase classname="a" name="second"/><testcase classname="a" name="second"/>
        </testsuite></testsuites>""",
        "test_b:error bad:failed second:passed",
    ),
    "nextest and Surefire, with retries": (
        """<testsuite name="m" tests="2"><testcase name="second" classname="m"><flakyFailure/>
        </testcase><testcase name="bad" classname="m"><failure message="no"/><rerunFailure/>
        </testcase></testsuite>""",
        "second:passed bad:failed",
    ),
    "Mocha's xunit": (
        """<testsuite name="Mocha Tests" tests="2" skipped="-1">
        <testcase classname="c" name="one" file="test/a.js"/>
        <testcase classname="c" name="one" file="test/a.js"><skipped/></testcase>
        <testcase classname="c" name='"after all" hook' file="test/a.js"><failure>hook</failure>
        </testcase></testsuite>""",
        'one:passed one #2:skipped "after all" hook:failed',
    ),
}


@pytest.mark.parametrize("reporter", REPORTS)
def test_each_test_has_the_result_that_its_runner_concludes(reporter):
    xml, expected = REPORTS[reporter]
    cases = read_junit(xml.encode())
    assert " ".join(f"{case.id.rpartition('::')[2]}:{case.state}" for case in cases) == expected


@pytest.mark.parametrize(
    ("xml", "name"),
    [
        ('<test-run><test-suite><test-case result="Failed"/></test-suite></test-run>', "NUnit"),
        ('<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"/>', "TRX"),
        ("<coverage/>", "<coverage>"),
    ],
)
def test_another_format_is_named(xml, name):
    with pytest.raises(BadResults, match=name):
        read_junit(xml.encode())
