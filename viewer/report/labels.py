"""Redacts a drawing's labels. A label is a few characters from anywhere in a value, too few to show whether they
are secret, so it is judged by the whole that it came from."""

from viewer.compare.steps import step_content
from viewer.files.jsonforms import canonical
from viewer.graph.scene import Mark, Scene, Shape
from viewer.model.run import Run
from viewer.text.redact import MARK, Redactor

WITHHELD = "[redacted]"


def redact_labels(scene: Scene, redactor: Redactor) -> None:
    """The names of runs are redacted as the scene is laid out."""
    for mark in scene.marks:
        if mark.node.shape is Shape.ENVIRONMENT:
            _redact_environment(mark, redactor)
        elif mark.node.shape is Shape.STEP:
            _redact_step(mark, redactor)
    for mark in scene.reference.marks if scene.reference else ():
        mark.text = redactor.text(mark.text)


def _redact_step(mark: Mark, redactor: Redactor) -> None:
    node, did = mark.node, mark.did
    run = node.runs[0]
    step = node.tree.step_of(run, node.first)
    tool = run.transcript.steps.names[step - 1]
    if found := MARK.search(redactor.text(tool)):
        mark.text = found[0]
    if not (did or mark.detail):
        return
    if (did and redactor.text(did.target) != did.target) or _holds_secret(step_content(run, step).arguments, redactor):
        mark.text = found[0] if found else tool
        mark.detail = WITHHELD if mark.detail else ""


def safe_detail(detail: str, run: Run, step: int, redactor: Redactor) -> str:
    """`detail` is an excerpt of the step's arguments."""
    return WITHHELD if detail and _holds_secret(step_content(run, step).arguments, redactor) else detail


def _holds_secret(value: object, redactor: Redactor) -> bool:
    return canonical(redactor.value(value)) != canonical(value)


def _redact_environment(mark: Mark, redactor: Redactor) -> None:
    manifest = mark.node.runs[0].raw_manifest()
    if _holds_secret(manifest, redactor):
        kept = str(redactor.value(manifest)) + " rules not recorded more"
        is_quoted_from_kept = all(word.strip('…"') in kept for word in mark.text.split())
        is_piece_of_secret = any(mark.text.split()[-1].strip('…"') in secret.text for secret in redactor.secrets)
        mark.text = mark.text if is_quoted_from_kept and not is_piece_of_secret else WITHHELD
