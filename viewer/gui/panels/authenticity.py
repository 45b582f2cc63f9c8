"""Whether a file is authentic, as a card. It comes before fitness for replay."""

from PySide6.QtWidgets import QWidget

from viewer.gui.kit.theme import tone_of
from viewer.gui.kit.widgets import Label, card
from viewer.verify.authenticity import Authenticity
from viewer.verify.wording import authenticity_details, authenticity_lead

TRUST = "Trust the signer's key…"


def authenticity_line(found: Authenticity) -> Label:
    return Label(f"{found.result.mark}  {authenticity_lead(found)}", "strong", tone_of(found.result))


def authenticity_card(found: Authenticity, subject: Label) -> QWidget:
    details = (Label(line, "small") for line in authenticity_details(found))
    return card(authenticity_line(found), subject, *details, tone=tone_of(found.result))
