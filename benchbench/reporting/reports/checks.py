"""Reports what `check` found, as text."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping

from ...common import units
from ...common.conclusion import Conclusion
from ...common.enums import Outcome, OutputVerdict, Status
from ...common.errors import choose
from ...common.text import count, in_a_sentence, joined, listing
from ...options.values import listed
from ...results.findings import Fault, Finding
from ...results.process_run import MadeUp
from ..tables.document import Document, Table
from ..tables.formats import DOCUMENT_FORMATS
from ..words import inputs, notes
from ..words.phrases import optional, share

_SCREEN_ROWS = 20
# Their reasons differ from case to case. The others are said once for a runtime.
_OF_ONE_CASE = (OutputVerdict.REVIEW, Status.ERROR, Status.TIMEOUT, OutputVerdict.DISPUTED)


def _in_words(verdict: str) -> str:
    return f"{verdict} (failed)" if verdict == OutputVerdict.REVIEW else verdict


def _table(findings: list[Finding], whole: list[Finding], has_room: bool) -> Table:
    """Make the table of findings.

    Without room, it leaves out the lesser figures and what is the same throughout.
    """

    def telling(values: Iterable[str | None]) -> bool:
        return has_room or len(set(filter(None, values))) > 1

    has_scenarios = len({finding.scenario for finding in whole}) > 1
    has_cases, has_outputs = (
        telling(finding.case for finding in whole),
        telling(finding.output for finding in whole),
    )
    is_one_model = len({finding.case for finding in whole if not finding.node}) == 1
    has_ulp = any(finding.max_ulp for finding in whole)
    rows = [
        [
            finding.scenario if has_scenarios else "",
            (finding.node if finding.node and is_one_model else finding.case) if has_cases else "",
            finding.runtime,
            optional(str, finding.output if has_outputs else None),
            optional("{:.2g}".format, finding.max_error),
            optional(units.ulp, finding.max_ulp if has_ulp else None),
            optional(share, finding.relative_error),
            optional("{:.6g}".format, finding.cosine),
            *(
                optional("{:.2g}".format, v if has_room else None)
                for v in (finding.mean_error, finding.rtol, finding.atol)
            ),
            optional(str, finding.checked_against if has_room else None),
            _in_words(finding.verdict),
        ]
        for finding in findings
    ]
    names = ["scenario", "case", "runtime", "output"]
    figures = [">max error", ">in ULP", ">of output", ">cosine", ">mean error", ">rtol", ">atol"]
    return Table([*names, *figures, "checked against", "verdict"], rows, group=2, keys=2)


def _reason(finding: Finding) -> str:
    case = f"{finding.function}, {finding.dtype}" if finding.is_of_domain else finding.node or finding.case
    subject = f"{finding.runtime}, {case}" if finding.verdict in _OF_ONE_CASE else finding.runtime
    return joined(
        ": ", subject, "" if finding.verdict == OutputVerdict.REVIEW else finding.verdict, finding.reason
    )


def _domain_table(findings: list[Finding]) -> Table:
    has_scenarios = len({finding.scenario for finding in findings}) > 1
    rows = [
        [
            finding.scenario if has_scenarios else "",
            f"{finding.function}, {finding.dtype}",
            finding.runtime,
            optional("{:,}".format, finding.inputs_tried),
            optional(units.ulp, finding.max_ulp),
            ", ".join(f"{x:.9g}" for x in listed(finding.worst_input)),
            _in_words(finding.verdict),
        ]
        for finding in findings
    ]
    headers = ["scenario", "function", "runtime", ">inputs", ">max error", ">at", "verdict"]
    return Table(headers, rows, title="Over the whole domain", group=2, keys=2)


def _worst_first(finding: Finding) -> tuple[int, float]:
    rank = _OF_ONE_CASE.index(finding.verdict) if finding.verdict in _OF_ONE_CASE else len(_OF_ONE_CASE)
    return rank, -math.inf if finding.max_error == math.inf else -(finding.relative_error or 0.0)


def _coarseness(findings: list[Finding]) -> str:
    """Say how far off the outputs are that pass only because the model computes coarsely, if any do."""
    coarse = [
        finding for finding in findings if finding.allowed_share and finding.verdict == OutputVerdict.PASS
    ]
    if not coarse:
        return ""
    worst = max(coarse, key=lambda finding: finding.relative_error or 0.0)
    gap, room = share(worst.relative_error or 0.0), share(worst.allowed_share or 0.0)
    return (
        f"{worst.runtime} is {gap} off {worst.checked_against}, and the model's coarse arithmetic allows "
        f"{room}"
    )


def _for_json(value: object) -> object:
    """Replace each infinity and NaN, which JSON lacks, with null."""
    if isinstance(value, Fault):
        return {name: _for_json(getattr(value, name)) for name in ("kind", "count", "low", "high")}
    if isinstance(value, list):
        return [_for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _answer(findings: list[Finding], conclusion: Conclusion) -> str:
    counts = Counter(finding.verdict for finding in findings)
    tally = ", ".join(f"{number} {_in_words(verdict)}" for verdict, number in counts.items())
    references = dict.fromkeys(
        name
        for finding in findings
        if finding.checked_against
        for name in finding.checked_against.split(" and ")
    )
    against = f", against {', '.join(references)}" if references else ""
    wrong = dict.fromkeys(finding.runtime for finding in findings if finding.verdict == OutputVerdict.REVIEW)
    verdict = f"The output of {in_a_sentence(list(wrong))} is wrong." if wrong else ""
    exports = {finding.runtime for finding in findings if finding.checked_against == "original"} - {
        "original"
    }
    if wrong and set(wrong) == exports:
        verdict = "The export differs from the original."
    elif wrong and exports:
        verdict = f"On {' and '.join(wrong)}, the export differs from the original."
    if conclusion.outcome == Outcome.PASSED:
        coarseness = _coarseness(findings)
        verdict = (
            f"Every output is within its tolerance: {coarseness}." if coarseness else "Every output is right."
        )
    return joined(
        " ", f"{count(len(findings), 'result')}: {tally}{against}." if findings else "Nothing ran.", verdict
    )


def _of_edges(findings: list[Finding]) -> list[str]:
    """Give a sentence for each runtime, with the smallest edge of each kind that it fails."""
    lines = []
    for runtime in dict.fromkeys(finding.runtime for finding in findings):
        group = [finding for finding in findings if finding.runtime == runtime]
        if failed := [finding.case for finding in group if finding.verdict == OutputVerdict.REVIEW]:
            which = "is" if len(failed) == 1 else "of each kind are"
            lines.append(f"{runtime} fails at an edge. The smallest {which} {listing(failed, 8)}.")
        else:
            lines.append(f"{runtime} passes {count(len(group), 'edge case')}.")
    return lines or ["No edge case could be checked: no reference runs one, or no runtime does."]


def render(
    findings: list[Finding],
    made_up: Mapping[str, list[MadeUp]],
    conclusion: Conclusion,
    format: str,
    all_rows: bool,
    has_edges: bool,
    of_nodes: list[str],
) -> str:
    """Write the findings in a format.

    `made_up` has the made-up inputs of all the cases, by scenario, and `of_nodes` the sentences on single
    nodes.
    """
    if choose("--format", format, DOCUMENT_FORMATS) == "json":
        rows = [
            {
                name: _for_json(value)
                for name, value in vars(finding).items()
                if name not in ("full_reason", "curve")
            }
            | {"conclusion": conclusion.to_dict()}
            for finding in findings
        ]
        return json.dumps(rows, indent=1) + "\n"
    document, has_room = Document(), format == "markdown"
    if format == "table":
        findings = [
            dataclasses.replace(finding, reason=finding.full_reason or finding.reason) for finding in findings
        ]
    edges, domains = (
        [finding for finding in findings if finding.is_edge],
        [finding for finding in findings if finding.is_of_domain],
    )
    findings = [finding for finding in findings if not finding.is_edge and not finding.is_of_domain]
    for scenario, records in made_up.items():
        document.say(*inputs.lines(records, scenario if len(made_up) > 1 else None))
    present = {finding.runtime for finding in findings if finding.verdict != Status.UNAVAILABLE}
    shown = ran = [finding for finding in findings if finding.runtime in present]
    if not (has_room or all_rows) and len(ran) > _SCREEN_ROWS:
        shown = sorted(ran, key=_worst_first)[: _SCREEN_ROWS // 2]
    document.table(_table(shown, ran, has_room))
    document.table(_domain_table(domains))
    others = [finding for finding in ran if finding.verdict not in _OF_ONE_CASE]
    explained = [finding for finding in (*shown, *others, *domains) if finding.reason]
    document.say(
        *(
            [f"Failures come first, and then the furthest off. --all shows {len(ran) - len(shown):,} more."]
            if shown != ran
            else []
        ),
        *notes.without_repeats(dict.fromkeys(map(_reason, explained))),
        *(f"{finding.runtime}, {finding.case}: {finding.reason}" for finding in edges if finding.reason),
        *notes.absence_lines(
            {finding.runtime: finding.reason for finding in findings if finding.runtime not in present}
        ),
    )
    document.answer = [
        _answer(ran + domains, conclusion),
        *of_nodes,
        *(_of_edges(edges) if has_edges else []),
        *conclusion.why_no_verdict(),
    ]
    return document.render(format)
