"""What each test file of an untouched run depends on; see `inside.by_file`."""

from aspect_ci.records.base import Record


class FileTrace(Record):
    called: frozenset[str]  # the repo's functions, as `path::Class.name`
    read: frozenset[str]  # the repo's files, other than by importing them
    unseen: bool  # it starts a process or draws random inputs, so it may depend on anything
    shares: bool  # a fixture or a database can carry anything from it to other files
    seconds: float = 0
    tests: int = 0
    # Only of a file that ran apart: digests of the state that it changed, and that state's names.
    leaves: dict[str, int] = {}
    dirtied: frozenset[str] = frozenset()


class Trace(Record):
    collection: FileTrace  # without the calls that only one test file makes as it is collected
    collecting: frozenset[str]  # those calls
    files: dict[str, FileTrace] = {}  # in the order that they ran
    serving: frozenset[str]  # test files that wrote a file which another one opened
    # As collection left them:
    libraries: frozenset[str]
    digests: dict[str, int]  # of each top-level name's object, by `path::name`
    holds: dict[str, frozenset[str]]  # the names whose objects each name refers to
    foreign: frozenset[str]  # the repo's classes that have a library's among their bases


class Selection(Record):
    """The test files to run for an answer, and what has to hold for the rest to be left out."""

    tests: dict[str, int]  # how many each file has
    leaves: dict[str, dict[str, int]]  # the files to run, each with the state that it may leave
    churning: tuple[str, ...] = ()  # the places in that state which may grow in other ways
    # Where definitions changed: the untouched digests, and the names that may differ or appear.
    digests: dict[str, int] = {}
    changed: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
