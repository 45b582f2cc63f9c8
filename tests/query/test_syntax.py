import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewer.assets import asset
from viewer.query.fields import FIELDS, fields_as_markdown
from viewer.query.syntax import FilterError, parse_filter, quoted
from viewer.query.terms import And, Not, Or, Term


def words(*texts):
    terms = tuple(Term("text", ":", text) for text in texts)
    return And(terms) if len(terms) > 1 else terms[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  ", And(())),
        ("rm -rf /tmp/x", words("rm", "-rf", "/tmp/x")),
        ("https://example.test/a?b=1", words("https://example.test/a?b=1")),
        ("Error: no", words("Error:", "no")),
        ("(print(x))", words("print(x)")),
        ('"a \\"b\\" or c"', words('a "b" or c')),
        ("nothing order android", words("nothing", "order", "android")),
        ("a b OR not c", Or((words("a", "b"), Not(words("c"))))),
        ("a and (b or c)", And((words("a"), Or((words("b"), words("c")))))),
        ("steps >= 3", Term("steps", ">=", "3")),
        ("steps:>3", Term("steps", ">", "3")),
        ("Tool==bash", Term("tool", "=", "bash")),
        ("tool!=bash", Not(Term("tool", "=", "bash"))),
        (r"(arguments:/rm\s+(a|b)/)", Term("arguments", "~", r"rm\s+(a|b)")),
        ("models.*.served:*", Term("models.*.served", "*", "")),
    ],
)
def test_parsing(text, expected):
    assert parse_filter(text) == expected


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("tool:bash outcom:failure", 11, "did you mean outcome?"),
        ("x=1", 1, "put it in double quotes"),
        ("a and", 6, "missing at the end"),
        ("or a", 1, "missing before or"),
        ("a (b c", 3, "never closed"),
        ("a) b", 2, "closes nothing"),
        ('a "b', 3, "quote is never closed"),
        ("tool:", 6, "a value is missing"),
        ("steps>many", 7, "is a number"),
        ("verdict:fine", 9, "admissible, rejected and undetermined"),
        ("seal<broken", 5, "no order"),
        ("started>yesterday", 9, "not a time"),
        ("tool:/ab)c/", 9, "not a regular expression"),
        ("/((a{999}){999}){999}/", 2, "repeats"),
        ("(" * 500, 41, "nested too deeply"),
    ],
)
def test_an_error_points_at_its_column(text, column, cause):
    with pytest.raises(FilterError) as caught:
        parse_filter(text)
    assert caught.value.column == column
    assert cause in caught.value.cause


@given(st.lists(st.sampled_from([*'()"/\\:=<~*[{?+ .a1', "not ", " or ", "tool", "steps", "a.b"])).map("".join))
def test_anything_parses_or_names_a_column_within_it(text):
    try:
        parse_filter(text)
    except FilterError as error:
        assert 1 <= error.column <= len(text) + 1


@given(st.text(min_size=1))
def test_a_quoted_value_reads_back(value):
    assert parse_filter(f"label:{quoted(value)}") == Term("label", ":", value)


def test_the_manual_has_the_parsers_own_table_and_its_examples_parse():
    assert fields_as_markdown() in asset("docs/filters.md").read_text(encoding="utf-8")
    assert [parse_filter(field.example).name for field in FIELDS.values()] == list(FIELDS)
