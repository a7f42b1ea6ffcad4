"""Tables that commands print, other than a run's."""

from collections.abc import Iterable, Sequence

from tabulate import tabulate

from aspect_ci.plain import log_text


def plain_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[log_text(" ".join(str(cell).split())) for cell in row] for row in rows]
    return tabulate(cells, headers, disable_numparse=True)
