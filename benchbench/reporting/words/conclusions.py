"""Turns the rows of a run, a comparison or a check into a `Conclusion`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...analysis.estimates import Estimate
from ...analysis.sweeps import SweepChange
from ...analysis.verdicts import Change
from ...common.conclusion import Conclusion
from ...common.enums import GateOutcome, OutputVerdict, Status, Verdict
from ...common.text import count, shorten
from ...results.findings import Finding
from .gates import GateVerdict
from .phrases import share

_FAILING_VERDICTS = {
    Verdict.SLOWER: "is slower",
    Verdict.BROKEN: "no longer runs",
    Verdict.REMOVED: "was removed",
    Verdict.INCOMPARABLE: "does other work than before",
}
_PASSING_VERDICTS = {Verdict.FASTER: "is faster", Verdict.SAME: "is unchanged", Verdict.ADDED: "is new"}
_WRONG = "gave a wrong output"
_CRASHES: dict[str, str] = {Status.ERROR: "failed", Status.TIMEOUT: "timed out"}


class _Remark(NamedTuple):
    """Something that is true of one runtime in one case, such as "is slower", with its cause if that is
    known.
    """

    runtime: str
    words: str
    why: str = ""


def _clauses(remarks: Iterable[_Remark]) -> list[str]:
    """Merge equal remarks into clauses such as "mine is slower in 2 cases"."""
    return [
        f"{runtime} {words} in {count(cases, 'case')}" + (f" ({why.rstrip('.')})" if why else "")
        for (runtime, words, why), cases in Counter(remarks).items()
    ]


def of_run(estimates: list[Estimate], gates: list[GateVerdict], is_partial: bool) -> Conclusion:
    """Conclude a run. A case that a runtime does not support is no failure, nor is `--check warn`'s."""
    untimed = [row for row in estimates if row.median_s is None]
    failures = _clauses(_Remark(row.runtime, _WRONG) for row in untimed if row.status == Status.MISMATCH)
    crashes = _clauses(
        _Remark(row.runtime, _CRASHES[row.status]) for row in untimed if row.status in _CRASHES
    )
    doubts = _clauses(
        [
            *(_Remark(row.runtime, "is UNCHECKED") for row in estimates if row.is_unchecked),
            *(_Remark(row.runtime, "is DISPUTED") for row in estimates if row.accuracy.disputed_by),
            *(
                _Remark(row.runtime, "leaves the function's range")
                for row in estimates
                if row.accuracy.out_of_range
            ),
            *(
                _Remark(row.runtime, f"is flagged '{flag}'")
                for row in estimates
                for flag in row.flags
                if flag.is_of_no_work
            ),
        ]
    )
    for outcome, number in Counter(gate.verdict for gate in gates).items():
        if outcome == GateOutcome.FAILED:
            failures.append(f"{count(number, 'gate')} failed")
        elif outcome != GateOutcome.PASSED:
            doubts.append(f"{count(number, 'gate')} {outcome}")
    if estimates and len(untimed) == len(estimates):
        doubts.append("nothing was timed")
    return Conclusion(
        "Does each runtime give right outputs where it runs, and does every gate hold?",
        confirmed=[f"{len(estimates) - len(untimed):,} of {count(len(estimates), 'row')} were timed"],
        failures=failures,
        undecided=[*crashes, *(["the sweep is not complete"] if is_partial else [])],
        doubts=doubts,
    )


def _why_undecided(change: Change) -> _Remark | None:
    """Say why a row leaves its comparison without a verdict. A row that is merely close does not."""
    if change.verdict == Verdict.FAILING and change.status in _CRASHES:
        return _Remark(change.runtime, _CRASHES[change.status])
    if change.has_wrong_output:
        is_old_wrong = change.old_runtime and change.status != Status.MISMATCH
        return _Remark(str(change.old_runtime) if is_old_wrong else change.runtime, _WRONG)
    is_open = change.verdict == Verdict.INCONCLUSIVE
    if change.verdict == Verdict.NOT_COMPARED or (is_open and (not change.ratio or change.is_of_no_work)):
        return _Remark(change.runtime, "was not compared", shorten(change.reason, 300))
    return _Remark(change.runtime, "looks over 25% slower") if change.is_a_large_doubt else None


def of_changes(changes: list[Change], question: str) -> Conclusion:
    """Conclude a comparison from those of its rows that at least one side could run."""
    confirmed, failures, undecided, doubts = [], [], [], []
    for change in changes:
        if change.verdict in _FAILING_VERDICTS:
            failures.append(_Remark(change.runtime, _FAILING_VERDICTS[change.verdict]))
        elif change.verdict == Verdict.FAILING and change.status == Status.MISMATCH:
            failures.append(_Remark(change.runtime, _WRONG))
        elif remark := _why_undecided(change):
            undecided.append(remark)
        elif change.verdict == Verdict.INCONCLUSIVE:
            confirmed.append(_Remark(change.runtime, "was compared and not found slower"))
            doubts.append(_Remark(change.runtime, "is inconclusive"))
        elif change.ratio or change.verdict == Verdict.ADDED:
            confirmed.append(_Remark(change.runtime, _PASSING_VERDICTS[change.verdict]))
    doubts += [_Remark(change.runtime, "is less accurate") for change in changes if change.is_less_accurate]
    is_all_new = confirmed and not any(change.ratio for change in changes)
    return Conclusion(
        question,
        _clauses(confirmed),
        _clauses(failures),
        _clauses(undecided),
        _clauses(doubts) + (["nothing was compared"] if is_all_new else []),
    )


def of_sweeps(sweeps: list[SweepChange], changes: list[Change]) -> Conclusion:
    """Return what the runtimes' whole sweeps add to the verdicts on their rows."""

    def has_a_slower_row(sweep: SweepChange) -> bool:
        return any(sweep.has(change) and change.verdict == Verdict.SLOWER for change in changes)

    def has_a_doubted_row(sweep: SweepChange) -> bool:
        return any(sweep.has(change) and change.is_a_large_doubt for change in changes)

    news = [sweep for sweep in sweeps if not has_a_slower_row(sweep)]
    return Conclusion(
        "",
        failures=[
            f"{sweep.runtime} is slower over its whole sweep"
            for sweep in news
            if sweep.verdict == Verdict.SLOWER
        ],
        undecided=[
            f"{sweep.runtime} changed, and could be over 25% slower"
            for sweep in news
            if sweep.lacks_evidence and not has_a_doubted_row(sweep)
        ],
    )


def of_check(findings: list[Finding]) -> Conclusion:
    """Conclude `check`. An output that nothing could confirm leaves it without a verdict."""

    def clauses(words: Mapping[str, str]) -> list[str]:
        cases = {(row.runtime, row.verdict, row.scenario, row.case): None for row in findings}
        return _clauses(
            _Remark(runtime, words[verdict]) for runtime, verdict, *_ in cases if verdict in words
        )

    unconfirmed: dict[str, str] = {
        OutputVerdict.UNCHECKED: "could not be checked",
        OutputVerdict.DISPUTED: "is disputed",
    }
    within = {
        _Remark(
            row.runtime,
            "needs room for coarse arithmetic",
            f"it is {share(row.relative_error or 0)} off, and {share(row.allowed_share)} is allowed",
        ): None
        for row in findings
        if row.allowed_share and row.verdict == OutputVerdict.PASS and not row.is_edge
    }
    has_outputs = any(row.output for row in findings)
    return Conclusion(
        "Is every output right?",
        confirmed=clauses({OutputVerdict.PASS: "is right"}) + _clauses(list(within)),
        failures=clauses({OutputVerdict.REVIEW: _WRONG}),
        undecided=clauses({**_CRASHES, **unconfirmed})
        or ([] if has_outputs else ["no runtime ran any case"]),
    )
