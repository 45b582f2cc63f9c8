"""The `--json` shapes of opening and verifying. As in `report.json`, keys may be added but never changed."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from viewer.grades.joining import Fate, Join
from viewer.grades.wording import sheet_sentence
from viewer.model.manifest import Json
from viewer.model.problem import Problem
from viewer.model.run import Run, Summary
from viewer.verify.reviewability import reviewability

if TYPE_CHECKING:
    from viewer.verify.authenticity import Authenticity
    from viewer.verify.engine import Verification
    from viewer.verify.request import Request


def outside_grade_json(summary: Summary) -> Json:
    """Empty unless the outcome comes from outside the record."""
    if summary.grade is None or summary.ungraded is None:
        return {}
    recorded = {"status": summary.ungraded.status, "score": summary.ungraded.score}
    return {"outside_grade": summary.grade._asdict() | {"recorded": recorded}}


def run_json(run: Run) -> Json:
    summary = run.summary
    return {
        "id": run.id,
        "label": run.label,
        "task": summary.task_id,
        "model": summary.model,
        "format": run.format,
        "steps": run.step_count,
        "tools": run.tools,
        "outcome": {"status": summary.status, "score": summary.score, **outside_grade_json(summary)},
        "integrity": run.integrity,
    }


def problems_json(problems: Iterable[Problem]) -> Json:
    return {
        "problems": [{"file": problem.file, "line": problem.line, "message": problem.message} for problem in problems]
    }


def grading_json(grading: Join) -> Json:
    sheets = [
        {
            "file": joined.sheet.path,
            "summary": sheet_sentence(joined),
            "rows": len(joined.rows),
            "joined": len(joined.runs),
            "unused": [
                {
                    "name": one.row.name,
                    "file": joined.sheet.file_of(one.row),
                    "line": one.row.line,
                    "why": one.fate,
                    "runs": sorted(run.id for run in one.runs),
                }
                for one in joined.rows
                if one.fate is not Fate.JOINED
            ],
        }
        for joined in grading.sheets
    ]
    return {"outcomes": sheets}


def request_json(request: "Request") -> Json:
    return {"mode": request.mode, "target": request.target.name, "profile": request.profile}


def authenticity_json(found: "Authenticity") -> Json:
    return {"result": found.result, **asdict(found)}


def verification_json(run: Run, result: "Verification") -> Json:
    return {
        "id": run.id,
        "label": run.label,
        "integrity": result.integrity,
        "signer": result.signer,
        "verdict": result.verdict,
        "step": result.step,
        "marks": result.marks,
        "source": result.source,
        "authenticity": authenticity_json(result.authenticity),
        "fingerprint": result.fingerprint,
        "bundle_fingerprint": result.bundle_fingerprint,
        "modes": {mode: asdict(replay) for mode, replay in result.modes.items()},
        "findings": [dict(finding) for finding in result.findings],
        "reviewability": [asdict(answer) for answer in reviewability(result.findings)],
    }
