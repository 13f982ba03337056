"""What the planner has said of a scheme's findings, and which part of the scheme each word holds for."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from streetsense.analysis.candidates import Candidates
from streetsense.analysis.causes import OUTWEIGHED
from streetsense.inspection.findings import problem_labels
from streetsense.inspection.records import Decision
from streetsense.inspection.seen import likely_photos, photo_segments
from streetsense.measures.findings import COMMONPLACE
from streetsense.network.spots import Spot, rows_at, spot_of
from streetsense.network.walkways import Rows
from streetsense.planning.draft.contents import Contents, Scheme


def record(scheme: Scheme, finding: str, decision: Decision) -> None:
    """Decide a finding wherever the scheme has it. One that was added to a part stays on that part."""
    others = {key: said for key, said in scheme.row["checks"].items() if key != finding}
    if decision == "unchecked":
        parts = [part for part in scheme.row["part_checks"] if part["finding"] != finding]
        scheme.row.update(checks=others, part_checks=parts)
    else:
        scheme.row["checks"] = others | {finding: decision}


def confine(draft: Contents, scheme: Scheme, rows: Rows, *, only_seen: bool) -> None:
    """Tie a scheme's checks to where their findings lie now, so that a change of extent cannot spread them.

    With `only_seen`, a finding that the planner added to the whole scheme goes on following its extent.
    """
    findings = applied(draft.candidates, scheme, rows).findings
    findings = findings[findings["row"].isin(rows)]
    parts = scheme.row["part_checks"]
    whole = {}
    for finding, decision in scheme.row["checks"].items():
        found = findings[findings["finding"] == finding]
        if found.empty or (only_seen and (found["source"] == "planner").all()):
            whole[finding] = decision
        else:
            spot = asdict(spot_of(draft.network, found["row"].to_numpy(np.intp)))
            parts = [*parts, {"finding": finding, "decision": decision, "spot": spot}]
    scheme.row.update(checks=whole if only_seen else {}, part_checks=parts)


def applied(candidates: Candidates, scheme: Scheme, rows: Rows) -> Candidates:
    """The findings as they stand once the planner's word on a scheme, which lies on `rows`, is taken."""
    for part in scheme.row["part_checks"]:
        [there] = rows_at(candidates.study, candidates.network, [Spot(**part["spot"])])
        candidates = _decided(candidates, np.intersect1d(rows, there), part["finding"], part["decision"])
    for finding, decision in scheme.row["checks"].items():
        candidates = _decided(candidates, rows, finding, decision)
    return candidates


def with_commonplace_outweighed(candidates: Candidates, rows: Rows, catalogue: pd.DataFrame) -> Candidates:
    """On these rows, an unchecked commonplace finding gives way to a confirmed cause that has a work."""
    findings = candidates.findings
    is_commonplace = findings["finding"].isin(COMMONPLACE)
    has_work = findings["finding"].isin(catalogue["finding"])
    is_cause = (findings["decision"] == "confirmed") & has_work & ~is_commonplace
    is_explained = findings["row"].isin(np.intersect1d(rows, findings["row"][is_cause]))
    gives_way = is_explained & is_commonplace & findings["counts"] & (findings["decision"] == "unchecked")
    findings = findings.assign(
        counts=findings["counts"] & ~gives_way, doubt=findings["doubt"].mask(gives_way, OUTWEIGHED)
    )
    return replace(candidates, findings=findings)


def _decided(candidates: Candidates, rows: Rows, finding: str, decision: Decision) -> Candidates:
    """A finding that was seen keeps its extent. One that only the planner saw lies along all these rows.

    That one stays on the scheme's list when it is dismissed, as any other does.
    """
    findings = candidates.findings
    labels = problem_labels(candidates.study)
    is_it = findings["row"].isin(rows) & (findings["finding"] == finding)
    said = {"decision": decision, "counts": decision == "confirmed", "doubt": ""}
    if is_it.any():
        findings = findings.assign(**{key: findings[key].mask(is_it, said[key]) for key in said})
    elif finding in labels and len(rows):
        added = {
            "row": rows,
            "finding": finding,
            "label": labels[finding],
            "source": "planner",
            "extent_m": candidates.rows["length_m"].replace(0, np.nan).to_numpy()[rows],
            "photo": _suggesting_photo(candidates, rows, finding),
            "seen_in": 0,
            "certainty": 0.0,
            "is_vouched": decision == "confirmed",
            "taught": False,
        }
        findings = pd.concat([findings, pd.DataFrame(added | said)], ignore_index=True)
    return replace(candidates, findings=findings)


def _suggesting_photo(candidates: Candidates, rows: Rows, finding: str) -> int:
    """The photo beside which the finding was suggested on these rows, or -1 if none hints at it."""
    study = candidates.study
    if not study.has_findings or finding not in study.checklist:
        return -1
    photos = np.flatnonzero(np.isin(photo_segments(study, candidates.network), rows))
    return int(next(iter(likely_photos(study, study.checklist[finding], photos)), -1))
