"""Writes the sentences of `check --layers`: the first node that is wrong, and
those with the largest errors.
"""

from collections.abc import Collection

from ...common.enums import OutputVerdict, Status
from ...common.grouping import grouped
from ...common.text import count, in_a_sentence, joined
from ...results.findings import Finding

_LARGEST = 3
_FAILURES = {OutputVerdict.REVIEW: "is wrong", Status.ERROR: "fails", Status.TIMEOUT: "times out"}


def _name(finding: Finding) -> str:
    return f"{finding.node} ({finding.op})"


def _first_wrong(runtime: str, of_nodes: list[Finding], is_whole_wrong: bool) -> str:
    wrong = [finding for finding in of_nodes if finding.verdict in _FAILURES]
    if not wrong:
        checked = len({finding.node for finding in of_nodes})
        cause = (
            f"That covers {count(checked, 'node')}. The fault may be in a node that was not checked, "
            "in how nodes are fused, or in small errors that add up."
        )
        is_all_right = all(finding.verdict == OutputVerdict.PASS for finding in of_nodes)
        return f"{runtime} is right in every node alone. {cause}" if is_whole_wrong and is_all_right else ""
    others = {finding.node: str(finding.op) for finding in wrong if finding.node != wrong[0].node}
    operators = ", ".join(dict.fromkeys(others.values()))
    return joined(
        " ",
        f"The first node in which {runtime} {_FAILURES[wrong[0].verdict]} is {_name(wrong[0])}.",
        f"It also goes wrong in {count(len(others), 'later node')}, of {operators}." if others else "",
    )


def _largest_errors(runtime: str, of_nodes: list[Finding]) -> str:
    off = sorted(
        (finding for finding in of_nodes if finding.relative_error), key=lambda f: -(f.relative_error or 0)
    )
    worst = [findings[0] for findings in grouped(off, lambda finding: finding.node).values()][:_LARGEST]
    errors = [f"{finding.relative_error:.1e} in {_name(finding)}" for finding in worst]
    return f"The largest relative errors of {runtime} are {in_a_sentence(errors)}." if worst else ""


def answer(findings: list[Finding], graphs: Collection[str], uncut_nodes: int) -> list[str]:
    """Sum up the findings on single nodes, or point to them if the output of one of `graphs` is wrong."""
    if any(finding.verdict == OutputVerdict.REVIEW and finding.scenario in graphs for finding in findings):
        return ["Add --layers to find the node that goes wrong."]
    lines, has_scenarios = [], len({finding.scenario for finding in findings}) > 1
    for (scenario, runtime), own in grouped(
        findings, lambda finding: (finding.scenario, finding.runtime)
    ).items():
        if of_nodes := [finding for finding in own if finding.node and finding.verdict != Status.UNSUPPORTED]:
            is_whole_wrong = any(
                not finding.node and finding.verdict == OutputVerdict.REVIEW for finding in own
            )
            found = _first_wrong(runtime, of_nodes, is_whole_wrong), _largest_errors(runtime, of_nodes)
            lines += [joined(": ", scenario if has_scenarios else "", line) for line in found if line]
    if uncut_nodes:
        lines.append(
            f"Checked only within the whole model: {count(uncut_nodes, 'node')} with a sequence or a map."
        )
    return lines
