"""What `check` found, as text, and the outputs that it saves."""

import dataclasses
import io
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import onnx

from ..common.conclusion import Conclusion
from ..common.enums import Outcome, OutputVerdict, Status
from ..common.errors import choose
from ..common.text import count, file_name, joined, listing
from ..common.writing import Folder
from ..results.findings import Finding, SavedOutput
from ..results.process_run import MadeUp
from . import inputs, notes
from .document import Document, Table
from .formats import DOCUMENT_FORMATS
from .phrases import optional, share

_SCREEN_ROWS = 20
# Their reasons differ from case to case. The others are said once for a runtime.
_OF_ONE_CASE = (OutputVerdict.REVIEW, OutputVerdict.DISPUTED, Status.ERROR, Status.TIMEOUT)


def _in_words(verdict: str) -> str:
    return f"{verdict} (failed)" if verdict == OutputVerdict.REVIEW else verdict


def _table(findings: list[Finding], whole: list[Finding], has_room: bool) -> Table:
    """Without room, it leaves out what is the same throughout, and the lesser figures."""

    def telling(values: Iterable[str | None]) -> bool:
        return has_room or len(set(filter(None, values))) > 1

    has_scenarios = len({one.scenario for one in whole}) > 1
    has_cases, has_outputs = telling(one.case for one in whole), telling(one.output for one in whole)
    rows = [
        [
            one.scenario if has_scenarios else "",
            one.case if has_cases else "",
            one.runtime,
            optional(str, one.output if has_outputs else None),
            optional("{:.2g}".format, one.max_error),
            optional(share, one.relative_error),
            optional("{:.6g}".format, one.cosine),
            *(
                optional("{:.2g}".format, v if has_room else None)
                for v in (one.mean_error, one.rtol, one.atol)
            ),
            optional(str, one.checked_against if has_room else None),
            _in_words(one.verdict),
        ]
        for one in findings
    ]
    names = ["scenario", "case", "runtime", "output"]
    figures = [">max error", ">of output", ">cosine", ">mean error", ">rtol", ">atol"]
    return Table([*names, *figures, "checked against", "verdict"], rows, group=2, keys=2)


def _reason(finding: Finding) -> str:
    subject = f"{finding.runtime}, {finding.case}" if finding.verdict in _OF_ONE_CASE else finding.runtime
    return joined(
        ": ", subject, "" if finding.verdict == OutputVerdict.REVIEW else finding.verdict, finding.reason
    )


def _furthest_first(finding: Finding) -> tuple[bool, float]:
    return finding.verdict not in _OF_ONE_CASE, -finding.relative_error if finding.relative_error else 0.0


def _answer(findings: list[Finding], conclusion: Conclusion) -> str:
    counts = Counter(finding.verdict for finding in findings)
    tally = ", ".join(f"{number} {_in_words(verdict)}" for verdict, number in counts.items())
    references = dict.fromkeys(
        name for one in findings if one.checked_against for name in one.checked_against.split(" and ")
    )
    against = f", against {', '.join(references)}" if references else ""
    wrong = dict.fromkeys(one.runtime for one in findings if one.verdict == OutputVerdict.REVIEW)
    verdict = f"The output of {' and '.join(wrong)} is wrong." if wrong else ""
    exports = {one.runtime for one in findings if one.checked_against == "original"} - {"original"}
    if wrong and set(wrong) == exports:
        verdict = "The export differs from the original."
    elif wrong and exports:
        verdict = f"On {' and '.join(wrong)}, the export differs from the original."
    if conclusion.outcome == Outcome.PASSED:
        verdict = "Every output is right."
    return joined(
        " ", f"{count(len(findings), 'result')}: {tally}{against}." if findings else "Nothing ran.", verdict
    )


def _of_edges(findings: list[Finding]) -> list[str]:
    """A sentence for each runtime. The findings of each kind of edge come from the smallest."""
    lines = []
    for runtime in dict.fromkeys(one.runtime for one in findings):
        own = [one for one in findings if one.runtime == runtime]
        if failed := [one.case for one in own if one.verdict == OutputVerdict.REVIEW]:
            which = "is" if len(failed) == 1 else "of each kind are"
            lines.append(f"{runtime} fails at an edge. The smallest {which} {listing(failed, 8)}.")
        else:
            lines.append(f"{runtime} passes {count(len(own), 'edge case')}.")
    return lines or ["No edge case could be checked: no reference runs one, or no runtime does."]


def render(
    findings: list[Finding],
    made_up: Mapping[str, list[MadeUp]],
    conclusion: Conclusion,
    format: str,
    all_rows: bool,
    has_edges: bool,
) -> str:
    """`made_up` has the inputs of all the cases, by scenario."""
    if choose("--format", format, DOCUMENT_FORMATS) == "json":
        rows = [
            {
                name: None if value == math.inf else value
                for name, value in vars(one).items()
                if name != "full_reason"
            }
            | {"conclusion": conclusion.to_dict()}
            for one in findings
        ]
        return json.dumps(rows, indent=1) + "\n"
    document, has_room = Document(), format == "markdown"
    if format == "table":
        findings = [dataclasses.replace(one, reason=one.full_reason or one.reason) for one in findings]
    edges, findings = [one for one in findings if one.is_edge], [one for one in findings if not one.is_edge]
    for scenario, records in made_up.items():
        document.say(*inputs.lines(records, scenario if len(made_up) > 1 else None))
    present = {one.runtime for one in findings if one.verdict != Status.UNAVAILABLE}
    shown = ran = [one for one in findings if one.runtime in present]
    if not (has_room or all_rows) and len(ran) > _SCREEN_ROWS:
        furthest = sorted(ran, key=_furthest_first)[: _SCREEN_ROWS // 2]
        shown = [one for one in ran if one in furthest]
    document.table(_table(shown, ran, has_room))
    explained = [one for one in ran if one.reason and (one in shown or one.verdict not in _OF_ONE_CASE)]
    document.say(
        *(
            [f"Those are the furthest off. --all shows {len(ran) - len(shown):,} more."]
            if shown != ran
            else []
        ),
        *notes.without_repeats(dict.fromkeys(map(_reason, explained))),
        *(f"{one.runtime}, {one.case}: {one.reason}" for one in edges if one.reason),
        *notes.absence_lines({one.runtime: one.reason for one in findings if one.runtime not in present}),
    )
    document.answer = [
        _answer(ran, conclusion),
        *(_of_edges(edges) if has_edges else []),
        *conclusion.why_no_verdict(),
    ]
    return document.render(format)


def save(outputs: list[SavedOutput], folder: Folder) -> None:
    """Each as an array, and as a picture too if it has the shape of one."""
    for output in outputs:
        stem, array = file_name(*output.names), output.actual
        if array.dtype.isbuiltin == 2:  # .npy would lose bfloat16 and the like
            folder.write(
                f"{stem}.pb", onnx.numpy_helper.from_array(array, output.names[-1]).SerializeToString()
            )
        else:
            buffer = io.BytesIO()
            np.save(buffer, array.astype(str) if array.dtype == object else array)
            folder.write(f"{stem}.npy", buffer.getvalue())
        if array.ndim > 2:
            from .plots import files, pictures

            if figure := pictures.draw(output):
                folder.write(f"{stem}.png", files.encode(figure, "png"))
