"""The typesetting process: a job as one line of JSON in, and a line of base64 for each file out.

It touches no file, so killing it or its parent leaves nothing behind.
"""

import base64
import json
import os
import sys
import threading

import typst


def _leave_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    fonts = typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=[job["fonts"]])
    compiler = typst.Compiler(job["template"], font_paths=fonts, sys_inputs=job["inputs"])
    try:
        if job["ppi"]:
            made = compiler.compile(format="png", ppi=job["ppi"])
        else:
            # Tags are not part of PDF/A-3b, and take most of the time and memory in long tables.
            made = compiler.compile(format="pdf", pdf_standards=["a-3b"], timestamp=job["timestamp"], pdf_tags=False)
    except typst.TypstError as error:
        sys.exit(" ".join(error.message.split()))
    for file in made if isinstance(made, list) else [made or b""]:
        sys.stdout.buffer.write(b"file " + base64.b64encode(file) + b"\n")


if __name__ == "__main__":
    main()
