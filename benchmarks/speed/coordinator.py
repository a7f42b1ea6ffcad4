"""`aspect-ci`, which writes its own peak memory in kB to the file named first, as it exits.

The system's figure for a finished process would include the workers that it waited for.
"""

import atexit
import re
import sys
from pathlib import Path

from aspect_ci.cli import main


def _record(file: Path) -> None:
    file.write_text(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


if __name__ == "__main__":
    atexit.register(_record, Path(sys.argv.pop(1)))
    main()
