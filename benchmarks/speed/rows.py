"""The measurements. Each row is a ratio of two figures from this run."""

import statistics
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import genai_prices
from support.fake_models import Tokens

from aspect_ci.records.run import Run
from benchmarks.speed.baseline import ARMS, Counts, run_baseline
from benchmarks.speed.bench import Bench, Timed, commit, forget_answers, timed

# In the order that they run: later rows use, and change, what earlier ones stored.
NAMES = (
    "baseline",
    "nothing-stored",
    "identical",
    "untouched-stored",
    "no-change",
    "ten-times",
    "unrelated",
    "bill",
)
_QUICK_REPEATS = 5
_SCALE_EVERY = 5


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    against: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def statuses(run: Run) -> str:
    counts = Counter(cell.status for cell in run.cells)
    broke = sum(bool(cell.broken) for cell in run.cells)
    listed = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return f"{len(run.cells)} cells: {listed}; {broke} broke tests"


def disagreements(run: Run, counts: Counts) -> list[str]:
    """The cells for which another tool counts other numbers of fixed and broken tests."""
    return [
        f"{cell.repo}/{cell.task} {cell.arm}: {ours}, not {theirs}"
        for cell in run.cells
        if (ours := (len(cell.fixed), len(cell.broken)))
        != (theirs := counts.get((f"{cell.repo}/{cell.task}", cell.arm), ours))
    ]


class Rows:
    """Rows share the runs that they have in common."""

    def __init__(self, bench: Bench, full: bool) -> None:
        self._bench, self._full, self._cache = bench, full, bench.cache()
        self.notes: list[str] = []
        self.differing: list[str] = []
        self._baseline: tuple[float, Counts] | None = None

    @cached_property
    def _first_run(self) -> Timed:
        return self._bench.ask_anew(self._cache, "mixed", "first")

    def _stored(self) -> Path:
        """The cache, with the untouched results in it."""
        assert self._first_run.calls
        return self._cache

    def _faster(self, work: str, seconds: float) -> Row:
        if self._baseline is None:
            return Row(work, f"{seconds:.1f} s")
        plain = self._baseline[0]
        return Row(work, f"{seconds:.1f} s", f"baseline, {plain:.1f} s", f"{plain / seconds:.1f}x")

    def baseline(self) -> Iterator[Row]:
        self._bench.answer_with("mixed", "first")
        seconds, counts = run_baseline(self._bench, self._full)
        cells = len(self._bench.tasks) * len(ARMS)
        if len(counts) < cells:
            self.notes.append(
                f"The baseline is scaled from {len(counts)} of its cells, at {seconds:.1f} s."
            )
        self._baseline = seconds * cells / len(counts), counts
        yield Row(
            f"Baseline: {cells} cells in turn, cold pytest twice", f"{self._baseline[0]:.1f} s"
        )

    def nothing_stored(self) -> Iterator[Row]:
        first = self._first_run
        self.notes.append(f"The answers gave {statuses(first.run)}.")
        if self._baseline:
            self.differing = disagreements(first.run, self._baseline[1])
            self.notes.append(f"Cells that the baseline counts otherwise: {len(self.differing)}.")
        yield self._faster("Nothing stored", first.seconds)

    def identical(self) -> Iterator[Row]:
        first, again = self._first_run, self._bench.run(self._cache)
        ratio = first.seconds / again.seconds
        yield Row(
            "An identical run again",
            f"{again.seconds:.1f} s, {again.calls} calls",
            f"first run, {first.seconds:.1f} s",
            f"{ratio:.1f}x",
            "10x, no call",
            ratio >= 10 and not again.calls,
        )

    def untouched_stored(self) -> Iterator[Row]:
        result = self._bench.ask_anew(self._stored(), "mixed", "second")
        yield self._faster("Untouched results stored", result.seconds)

    def no_change(self) -> Iterator[Row]:
        cache = self._bench.cache()
        for stored in ("nothing stored", "untouched stored"):
            result = self._bench.ask_anew(cache, "inert", stored)
            if any(cell.fixed or cell.broken for cell in result.run.cells):
                raise SystemExit("An answer that changes nothing fixed or broke a test.")
            yield self._faster(f"Answers that change no result, {stored}", result.seconds)

    def ten_times(self) -> Iterator[Row]:
        """The untouched results are stored for both runs, or their cost would flatter the ratio."""
        bench, cache = self._bench, self._stored()
        tasks = bench.tasks if self._full else bench.tasks[::_SCALE_EVERY]
        small, large = (bench.ask_anew(cache, "mixed", f"{n}x", n, tasks) for n in (1, 10))
        ratio, cells = large.seconds / small.seconds, len(large.run.cells)
        yield Row(
            f"Ten times the cells ({cells})",
            f"{large.seconds:.1f} s",
            f"{len(small.run.cells)} cells, {small.seconds:.1f} s",
            f"{ratio:.1f}x the time",
            "at most 11x",
            ratio <= 11,
        )
        yield Row(
            "The coordinator's peak memory for them",
            f"{large.peak:.0f} MB",
            f"{len(small.run.cells)} cells, {small.peak:.0f} MB",
            f"{large.peak / small.peak:.2f}x",
            "under 500 MB",
            large.peak < 500,
        )

    def unrelated(self) -> Iterator[Row]:
        bench = self._bench
        (bench.suite / "NOTES.md").write_text("This is in no KB.\n")
        commit(bench.suite)
        ours, sdks = [], []
        for _ in range(_QUICK_REPEATS):
            result = bench.run(bench.cache(), "--base", "HEAD~")
            if result.run.outcome != "unchanged" or result.calls:
                raise SystemExit("A pull request that touches no KB was run.")
            ours.append(result.seconds)
            imports = [sys.executable, "-c", "import anthropic, openai"]
            sdks.append(timed(imports, bench.scratch, bench.env))
        seconds, importing = statistics.median(ours), statistics.median(sdks)
        yield Row(
            "A pull request that touches no KB",
            f"{seconds:.2f} s",
            f"importing two SDKs, {importing:.2f} s",
            f"{importing / seconds:.1f}x",
            "faster",
            seconds < importing,
        )

    def _price(self, billed: list[Tokens], cached: bool) -> float:
        """From the tokens that the server billed, not from aspect-ci's own account."""
        usages = (
            genai_prices.Usage(
                input_tokens=tokens.input,
                output_tokens=tokens.output,
                cache_read_tokens=tokens.cache_read * cached,
                cache_write_tokens=tokens.cache_write * cached,
            )
            for tokens in billed
        )
        return float(sum(genai_prices.calc_price(u, self._bench.model).total_price for u in usages))

    def bill(self) -> Iterator[Row]:
        """Answers take a second, so that a prefix is billed again if it is sent too early."""
        bench, server = self._bench, self._bench.server
        cache, start = self._cache, len(server.requests)
        forget_answers(cache)
        bench.answer_with("reference", "bill")
        stored = bench.run(cache, "--arms", "kb", samples=3)
        with (bench.suite / "kb/instructions.md").open("a") as instructions:
            instructions.write("Keep each change small.\n")
        commit(bench.suite)
        server.prompt_cache, server.delay = type(server.prompt_cache)(), 1
        edited = bench.run(cache, "--base", "HEAD~", samples=3)
        server.delay = 0
        both = [call.tokens for call in server.requests[start:] if call.tokens]
        if len(both) != len(edited.run.cells):
            raise SystemExit("The base arm's stored answers were not used.")
        paid, whole = self._price(both[stored.calls :], True), self._price(both, False)
        sent, got = (sum(getattr(t, kind) for t in both) for kind in ("input", "output"))
        self.notes.append(
            f"The bill is for {bench.model}, with {sent // len(both):,} tokens in and "
            f"{got // len(both):,} out for an answer. aspect-ci reported ${edited.run.spent:.2f}."
        )
        yield Row(
            f"The bill for a KB edit ({len(both)} cells, base stored)",
            f"${paid:.2f}",
            f"both arms uncached, ${whole:.2f}",
            f"{paid / whole:.0%}",
            "at most 40%",
            paid <= 0.4 * whole,
        )
