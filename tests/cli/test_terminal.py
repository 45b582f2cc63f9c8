import io

from viewer.cli.terminal import table


def test_a_table_lines_up_wide_characters_and_never_cuts_a_row(capsys):
    table(("id", "", "note"), [("日本", "", "x" * 500), (("abcde", "red"), "", ""), ("", "", "")], "  ")
    lines = ["  id       note", "  日本     " + "x" * 500, "  abcde", ""]
    assert capsys.readouterr().out.splitlines() == lines


def test_evidence_in_a_table_stays_text(capsys):
    table(("a", "b"), [("[red]:smile:", "\x1b[2J\n\t")])
    assert capsys.readouterr().out.splitlines() == ["a             b", r"[red]:smile:  \x1b[2J\n\t"]


def test_a_table_lines_up_in_an_ascii_terminal(monkeypatch):
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    table(("a", "b"), [("x…", "✓")])
    out.seek(0)
    assert out.read().splitlines() == ["a     b", "x...  +"]
