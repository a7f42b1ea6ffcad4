"""Tables that commands print, other than a run's."""

import textwrap
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from aspect_ci.common.log_text import log_text


def plain_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], wrap_last: int = 0
) -> str:
    cells = [[log_text(" ".join(str(cell).split())) for cell in row] for row in rows]
    if wrap_last:
        for row in cells:
            row[-1] = textwrap.fill(
                row[-1], wrap_last, break_long_words=False, break_on_hyphens=False
            )
    return log_text(tabulate(cells, headers, disable_numparse=True))
