"""What one run of some tests came to, read from a worker's report. The report is untrusted."""

import base64
import time
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter, ValidationError

from aspect_ci.records.base import Record
from aspect_ci.sandbox.inside.supervise import MAX_OUTPUT, MAX_PROCESSES
from aspect_ci.testing.junit import BadResults, read_junit
from aspect_ci.testing.steady import ADDRESS, SteadyIds

MAX_MESSAGE = 600
State = Literal["passed", "failed", "error", "skipped"]
_WORST_LAST: tuple[State, ...] = ("skipped", "passed", "error", "failed")
_RAN_TO_THE_END = (0, 1, 5, 6)  # pytest's exit codes
_LIMITS = {
    "time": "The tests passed their deadline",
    "memory": "The tests passed their memory limit",
    "output": f"The tests printed more than {MAX_OUTPUT >> 20} MB",
    "processes": f"The tests started more than {MAX_PROCESSES} processes",
}


class Imports(Record):
    """What a warm worker may load; see `inside.imports`."""

    modules: tuple[str, ...] = ()
    refused: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()


class Outcome(Record):
    ending: Literal["finished", "crashed", "timeout", "stale"]  # stale: it has to run cold
    reason: str = ""
    tests: dict[str, State] = {}
    messages: dict[str, str] = {}
    uncollected: dict[str, str] = {}  # file to cause
    skipped_files: dict[str, str] = {}  # likewise, for those that skip themselves as they load
    seconds: float = 0
    created: float = Field(default_factory=time.time)
    imports: Imports | None = None

    def passed(self, test: str) -> bool:
        return self.tests.get(test) == "passed"

    def varies_from(self, other: "Outcome") -> set[str]:
        ids = self.tests.keys() | other.tests.keys()
        return {test for test in ids if self.passed(test) != other.passed(test)}

    def why_not(self, test: str) -> str:
        if test in self.tests:
            message = self.messages.get(test, "")
            return (
                f"Skipped: {message.removeprefix('Skipped: ')}"
                if self.tests[test] == "skipped"
                else message
            )
        for place, cause in (self.uncollected | self.skipped_files).items():
            if lies_in(test, place):
                return cause
        return f"Not run. {self.reason or 'It was not collected.'}"


def file_of(test: str) -> str:
    return test.partition("::")[0]


def lies_in(test: str, place: str) -> bool:
    return place == "." or f"{file_of(test)}/".startswith(f"{place}/")


class Report(Record):
    ending: int | Literal["time", "memory", "output", "processes"]
    seconds: float
    root: str
    output: str
    events: str
    junit: list[str]


class _Note(Record):
    event: Literal["start", "uncollected", "skipped_file", "fatal", "stale"]
    id: str = ""
    message: str = ""


class _Test(Record):
    event: Literal["test"]
    id: str
    state: State
    message: str


class _Finish(Record):
    event: Literal["finish"]
    code: int


class _Survey(Record):
    event: Literal["imports"]
    imports: Imports


_EVENT: TypeAdapter[_Note | _Test | _Finish | _Survey] = TypeAdapter(
    Annotated[_Note | _Test | _Finish | _Survey, Field(discriminator="event")]
)


class _Reader:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.tests: dict[str, State] = {}
        self.messages: dict[str, str] = {}
        self.uncollected: dict[str, str] = {}
        self.skipped_files: dict[str, str] = {}
        self.imports: Imports | None = None
        self.finished = self.stale = False
        self.running = self.fatal = ""
        self.steady = SteadyIds(report.seconds)

    def text(self, text: str) -> str:
        """Without what differs from one machine or run to the next."""
        return text.replace(f"{self.report.root}/", "").replace(self.report.root, ".")

    def message(self, text: str) -> str:
        return ADDRESS.sub("0x…", self.text(text))[:MAX_MESSAGE]

    def add(self, test: str, state: State, message: str) -> None:
        test = self.steady(self.text(test))
        if _WORST_LAST.index(state) >= _WORST_LAST.index(self.tests.get(test, "skipped")):
            self.tests[test] = state
            if message:
                self.messages[test] = self.message(message)

    def read_events(self) -> None:
        for line in self.report.events.split("\n"):
            try:
                event = _EVENT.validate_json(line)
            except ValidationError:
                continue
            if isinstance(event, _Test):
                self.add(event.id, event.state, event.message)
                self.running = ""
            elif isinstance(event, _Finish):
                self.finished = event.code in _RAN_TO_THE_END and not self.running
            elif isinstance(event, _Survey):
                self.imports = event.imports
            elif event.event == "start":
                self.running = self.text(event.id)
            elif event.event == "uncollected":
                self.uncollected[self.text(event.id)] = self.message(event.message)
            elif event.event == "skipped_file":
                self.skipped_files[self.text(event.id)] = self.message(event.message)
            elif event.event == "fatal":
                self.fatal = self.message(event.message)
            else:
                self.stale = True

    def read_junit(self) -> None:
        try:
            cases = [c for data in self.report.junit for c in read_junit(base64.b64decode(data))]
        except BadResults as error:
            self.fatal = f"The JUnit file can't be read: {error}"
            return
        # Such as an error that no test caught. The runner itself would not call this a pass.
        if self.report.ending and all(case.state in ("passed", "skipped") for case in cases):
            return
        for case in cases:
            if case.whole_file:
                self.uncollected[self.text(case.id)] = self.message(case.message)
            else:
                self.add(case.id, case.state, case.message)
        self.finished = bool(self.report.junit)

    def reason(self) -> str:
        during = f" in {self.running}" if self.running else ""
        if isinstance(self.report.ending, str):
            return f"{_LIMITS[self.report.ending]}{during}."
        last_words = self.text(self.report.output).strip()[-MAX_MESSAGE:]
        return (
            self.fatal
            or (
                f"The tests stopped early{during} with exit code {self.report.ending}. {last_words}"
            ).strip()
        )


def read_report(report: Report, junit: bool) -> Outcome:
    reader = _Reader(report)
    if junit:
        reader.read_junit()
    else:
        reader.read_events()
    if reader.stale:
        return Outcome(ending="stale")
    finished = reader.finished and isinstance(report.ending, int)
    return Outcome(
        ending="finished" if finished else "timeout" if report.ending == "time" else "crashed",
        reason="" if finished else reader.reason(),
        tests=reader.tests,
        messages=reader.messages,
        uncollected=reader.uncollected,
        skipped_files=reader.skipped_files,
        seconds=report.seconds,
        imports=reader.imports,
    )
