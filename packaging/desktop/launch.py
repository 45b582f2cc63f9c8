"""The desktop app's entry point. It has no separate Python, so it also stands in for the typesetting process."""

import sys

if __name__ == "__main__":
    if sys.argv[1:] == ["--typeset"]:
        from viewer.report.render.typesetter import main
    else:
        from viewer.cli import main
    main()
