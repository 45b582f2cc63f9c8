"""Makes reports with the real command, and reads them back."""

import json
import random
import re
from functools import cached_property

from pypdf import PdfReader

from tests.support import call, trajscope, write_run

DATE = "2026-03-01T09:30:00Z"


class Paper:
    def __init__(self, path):
        self.path, self.reader = path, PdfReader(path)

    @cached_property
    def pages(self):
        return [page.extract_text() for page in self.reader.pages]

    @property
    def text(self):
        return "\n".join(self.pages)

    @property
    def data(self):
        return json.loads(self.reader.attachments["report.json"][0])

    def says(self, words, page=None):
        """Wherever the lines happen to break."""
        return squeezed(words) in squeezed(self.text if page is None else self.pages[page - 1])


def squeezed(text):
    return re.sub(r"\s", "", text)


def report(output, *arguments):
    outcome = trajscope("report", *arguments, "-o", output, "--date", DATE)
    assert outcome.code == 0, outcome.err
    if output.suffix == ".pdf":
        return Paper(output)
    return json.loads(output.read_bytes()) if output.suffix == ".json" else output.read_text(encoding="utf-8")


def pair(folder, a, b, changes_a=None, changes_b=None):
    write_run(folder / "first", a, changes_a)
    write_run(folder / "second", b, changes_b)
    return folder


def long_pair(folder, steps=2000):
    """Two runs with long lines and CJK text, which part a tenth of the way in and then differ every ninth step."""
    draw = random.Random(8)
    phrases = [
        "返金の手続きを確認してください。",
        "请检查订单的退款状态，",
        "환불 상태를 확인하세요 ",
        "🙂🧪 ",
        "src/module/" * 9,
    ]
    a, b = [], []
    for step in range(1, steps + 1):
        text = "".join(draw.choices(phrases, k=3))
        arguments = {"path": f"文档/{step}.txt", "text": text, "blob": "x" * (3000 if step % 50 == 0 else 0)}
        output = f"{text} sha256:{draw.getrandbits(256):064x}"
        name = draw.choice(["read_file", "写入文件", "run_tests"])
        a += call(name, arguments, output)
        differs = step >= steps // 10 and (step - steps // 10) % 9 == 0
        b += call(name, arguments | {"text": f"別の道 {text}"} if differs else arguments, output)
    return pair(folder, a, b, changes_b={"agent.name": "客服代理 " + "長い名前" * 40})
