"""What `check` found, as text, and the outputs that it saves."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx

from ..enums import OutputVerdict, Status
from ..errors import choose
from ..results.findings import Finding, SavedOutput
from ..results.records import MadeUp
from ..text import count, file_name
from . import inputs
from .document import Document, Table
from .formats import DOCUMENT_FORMATS
from .phrases import optional, share

# Their reasons differ from case to case. The others are said once for a runtime.
_OF_ONE_CASE = (OutputVerdict.REVIEW, OutputVerdict.DISPUTED, Status.ERROR, Status.TIMEOUT)


def _table(findings: list[Finding]) -> Table:
    has_scenarios = len({finding.scenario for finding in findings}) > 1
    present = {finding.runtime for finding in findings if finding.verdict != Status.UNAVAILABLE}
    rows = [
        [
            one.scenario if has_scenarios else "",
            one.case,
            one.runtime,
            optional(str, one.output),
            *(
                optional("{:.2g}".format, value)
                for value in (one.max_error, one.mean_error, one.rtol, one.atol)
            ),
            optional(share, one.relative_error),
            optional("{:.6g}".format, one.cosine),
            optional(str, one.checked_against),
            one.verdict,
        ]
        for one in findings
        if one.runtime in present
    ]
    names, figures = (
        ["scenario", "case", "runtime", "output"],
        [">max error", ">mean error", ">rtol", ">atol", ">relative", ">cosine"],
    )
    return Table([*names, *figures, "checked against", "verdict"], rows, group=2)


def _reason(finding: Finding) -> str:
    subject = f"{finding.runtime}, {finding.case}" if finding.verdict in _OF_ONE_CASE else finding.runtime
    return f"{subject}: {finding.verdict}: {finding.reason}"


def render(findings: list[Finding], made_up: Mapping[str, list[MadeUp]], format: str) -> str:
    """`made_up` has the inputs of all the cases, by scenario."""
    if choose("--format", format, DOCUMENT_FORMATS) == "json":
        rows = [
            {name: None if value == math.inf else value for name, value in dataclasses.asdict(one).items()}
            for one in findings
        ]
        return json.dumps(rows, indent=1) + "\n"
    document = Document()
    for scenario, records in made_up.items():
        document.say(*inputs.lines(records, scenario if len(made_up) > 1 else None))
    document.table(_table(findings))
    document.say(*dict.fromkeys(_reason(finding) for finding in findings if finding.reason))
    counts = Counter(finding.verdict for finding in findings)
    tally = ", ".join(f"{number} {verdict}" for verdict, number in counts.items())
    document.say(f"{count(len(findings), 'result')}: {tally}.")
    return document.render(format)


def save(outputs: list[SavedOutput], folder: Path) -> None:
    """Each as an array, and as a picture too if it has the shape of one."""
    for output in outputs:
        stem, array = file_name(*output.names), output.actual
        if array.dtype.isbuiltin == 2:  # .npy would lose bfloat16 and the like
            onnx.save_tensor(
                onnx.numpy_helper.from_array(array, output.names[-1]), str(folder / f"{stem}.pb")
            )
        else:
            np.save(folder / f"{stem}.npy", array.astype(str) if array.dtype == object else array)
        if array.ndim > 2:
            from .plots import files, pictures

            if figure := pictures.draw(output):
                (folder / f"{stem}.png").write_bytes(files.encode(figure, "png"))
