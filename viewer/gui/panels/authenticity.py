"""Whether a file is authentic, as a card. It comes before fitness for replay."""

from PySide6.QtWidgets import QWidget

from viewer.gui.kit.theme import tone_of
from viewer.gui.kit.widgets import Label, card
from viewer.verify.authenticity import Authenticity
from viewer.verify.wording import authenticity_details, authenticity_lead


def authenticity_card(found: Authenticity, subject: Label) -> QWidget:
    tone = tone_of(found.result)
    lead = Label(f"{found.result.mark}  {authenticity_lead(found)}", "strong", tone)
    return card(lead, subject, *(Label(line, "small") for line in authenticity_details(found)), tone=tone)
