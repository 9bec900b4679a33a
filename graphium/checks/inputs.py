"""The check of what a version was made from, which needs no version to compare with."""

from graphium.checks.verdicts import Check, Verdict
from graphium.models.versions import ImportReport


def input_cut(report: ImportReport, threshold: float | None) -> Verdict:
    if threshold is None:
        return Verdict.turned_off(Check.INPUT_CUT)
    if (percent := report.unused_node_percent) is None:
        return Verdict.skipped(Check.INPUT_CUT, "the import examined no PBF file")
    message = (
        "a PBF file seems cut short: it ends without relations, and its last nodes are on no way"
        if percent > threshold
        else "no PBF file seems cut short"
    )
    return Verdict.measured(Check.INPUT_CUT, percent, threshold, message, [])
