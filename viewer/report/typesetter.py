"""The typesetting process: a job as JSON on standard input, and a line of base64 for each file on standard output.

It touches no file, so killing it or its parent leaves nothing behind.
"""

import base64
import json
import sys

import typst


def main() -> None:
    job = json.loads(sys.stdin.buffer.read())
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
        sys.stdout.buffer.write(base64.b64encode(file) + b"\n")


if __name__ == "__main__":
    main()
