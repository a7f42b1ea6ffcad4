"""What one run of some tests came to, read from a worker's report. The report is untrusted."""

import base64
import time
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from aspect_ci.records.base import Record
from aspect_ci.sandbox.inside.supervise import MAX_OUTPUT, MAX_PROCESSES
from aspect_ci.sandbox.workers import WorkerFailed
from aspect_ci.testing.ids import ADDRESS, IdCleaner, file_of, lies_in
from aspect_ci.testing.junit import BadResults, read_junit
from aspect_ci.testing.trace import FileTrace, Trace

MAX_MESSAGE = 600
State = Literal["passed", "failed", "error", "skipped"]
_WORST_LAST: tuple[State, ...] = ("skipped", "passed", "error", "failed")
_RAN_TO_THE_END = (0, 1, 5, 6)  # pytest's exit codes
_NOT_FOUND = 127  # the shell's
_LONG_ENOUGH_TO_WAIT = 0.01  # seconds, where a runner gives only a test's duration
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
    waited: frozenset[str] = frozenset()  # tests that did not pass, and spent time off the CPU
    tampered: str = ""  # why the runner's passes can't be believed
    unprepared: bool = False  # a `setup` command failed, or the runner's program was not found
    seconds: float = 0
    created: float = Field(default_factory=time.time)
    imports: Imports | None = None
    trace: Trace | None = None
    unreached: frozenset[str] = frozenset()  # test files that a selection left out
    spilled: str = ""  # the one that left other state than it does untouched, which ended the run

    @cached_property
    def passing(self) -> set[str]:
        return {test for test, state in self.tests.items() if state == "passed"}

    @cached_property
    def failing(self) -> set[str]:
        return {test for test, state in self.tests.items() if state in ("failed", "error")}

    def changed(self, **fields: Any) -> "Outcome":
        """`model_copy` would keep the cached sets."""
        kept = {name: getattr(self, name) for name in Outcome.model_fields}
        return Outcome.model_construct(**kept | fields)

    def renamed(self, ids: Mapping[str, str]) -> "Outcome":
        if not ids:
            return self
        return self.changed(
            tests={ids.get(test, test): state for test, state in self.tests.items()},
            messages={ids.get(test, test): text for test, text in self.messages.items()},
            waited=frozenset(ids.get(test, test) for test in self.waited),
        )

    def without(self, files: Collection[str]) -> "Outcome":
        def rest(found: Mapping[str, str]) -> dict[str, str]:
            return {test: text for test, text in found.items() if file_of(test) not in files}

        names = ("tests", "messages", "uncollected", "skipped_files")
        return (
            self.changed(**{name: rest(getattr(self, name)) for name in names}) if files else self
        )

    def passed(self, test: str) -> bool:
        return self.tests.get(test) == "passed"

    def varies_from(self, other: "Outcome") -> set[str]:
        return self.passing ^ other.passing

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


class Report(Record):
    ending: int | Literal["time", "memory", "output", "processes"]
    seconds: float
    root: str
    output: str
    events: str
    junit: list[str]
    paused: bool = False  # the machine stood still for a while, which `seconds` leaves out


class _Note(Record):
    event: Literal[
        "start",
        "uncollected",
        "skipped_file",
        "fatal",
        "stale",
        "tampered",
        "unprepared",
        "no_service",
        "unreached",
        "spilled",
    ]
    id: str = ""
    message: str = ""


class _Test(Record):
    event: Literal["test"]
    id: str
    state: State
    message: str
    waited: bool = False


class _Finish(Record):
    event: Literal["finish"]
    code: int


class _Survey(Record):
    event: Literal["imports"]
    imports: Imports


class _FileTraced(Record):
    event: Literal["file"]
    id: str
    file: FileTrace


class _Traced(Record):
    event: Literal["trace"]
    trace: Trace


_Event = _Note | _Test | _Finish | _Survey | _FileTraced | _Traced
_EVENT: TypeAdapter[_Event] = TypeAdapter(Annotated[_Event, Field(discriminator="event")])


class _Reader:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.tests: dict[str, State] = {}
        self.messages: dict[str, str] = {}
        self.uncollected: dict[str, str] = {}
        self.skipped_files: dict[str, str] = {}
        self.imports: Imports | None = None
        self.waited: set[str] = set()
        self.unreached: set[str] = set()
        self.files: dict[str, FileTrace] = {}
        self.trace: Trace | None = None
        self.finished = self.stale = self.unprepared = False
        self.running = self.fatal = self.tampered = self.spilled = ""
        self.clean_id = IdCleaner(report.seconds)

    def text(self, text: str) -> str:
        """Without what differs from one machine or run to the next."""
        return text.replace(f"{self.report.root}/", "").replace(self.report.root, ".")

    def message(self, text: str) -> str:
        return ADDRESS.sub("0x…", self.text(text))[:MAX_MESSAGE]

    def add(self, test: str, state: State, message: str, waited: bool) -> None:
        test = self.clean_id(self.text(test))
        if waited and state != "passed":
            self.waited.add(test)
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
                self.add(event.id, event.state, event.message, event.waited)
                self.running = ""
            elif isinstance(event, _Finish):
                self.finished = event.code in _RAN_TO_THE_END and not self.running
            elif isinstance(event, _Survey):
                self.imports = event.imports
            elif isinstance(event, _FileTraced):
                self.files[event.id] = event.file
            elif isinstance(event, _Traced):
                self.trace = event.trace.model_copy(update={"files": self.files})
            elif event.event == "unreached":
                self.unreached.add(event.id)
            elif event.event == "spilled":
                self.spilled = event.id
            elif event.event == "start":
                self.running = self.text(event.id)
            elif event.event == "uncollected":
                self.uncollected[self.text(event.id)] = self.message(event.message)
            elif event.event == "skipped_file":
                self.skipped_files[self.text(event.id)] = self.message(event.message)
            elif event.event == "fatal":
                self.fatal = self.message(event.message)
            elif event.event == "tampered":
                self.tampered = f"The test runner was tampered with: {self.message(event.message)}."
            elif event.event == "no_service":
                raise WorkerFailed(
                    f"A service did not start. {self.report.output.strip()[-MAX_MESSAGE:]}"
                )
            elif event.event == "unprepared":
                self.unprepared = True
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
                self.add(case.id, case.state, case.message, case.seconds >= _LONG_ENOUGH_TO_WAIT)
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
    """Raises WorkerFailed if a service did not start."""
    reader = _Reader(report)
    reader.read_events()
    if junit:
        reader.read_junit()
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
        waited=frozenset(reader.waited),
        tampered=reader.tampered,
        unprepared=not finished and (reader.unprepared or report.ending == _NOT_FOUND),
        seconds=report.seconds,
        imports=reader.imports,
        trace=reader.trace if finished else None,
        unreached=frozenset(reader.unreached),
        spilled=reader.spilled,
    )
