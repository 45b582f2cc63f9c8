import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewer.errors import TrajscopeError
from viewer.text import redact as redaction
from viewer.text.redact import Redactor

TAIL = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"
PREFIXES = ("sk-", "sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "hf_", "AIza", "glpat-", "sk_live_", "gsk_")
BEGIN, END = (f"-----{word} OPENSSH PRIVATE KEY-----" for word in ("BEGIN", "END"))


def redact(value, patterns=()):
    """Twice, as the report does: a secret may appear bare before the place that names it."""
    redactor = Redactor(patterns)
    redactor.value(value)
    return redactor.value(value)


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        *(("use {} here", prefix + TAIL) for prefix in PREFIXES),
        (r"line\n{}", "sk-" + TAIL),
        ("id {}.", "AKIA" + "ABCDEFGHIJKLMNOP"),
        ("{}", f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}"),
        ("-H 'Authorization: Bearer {}' x", "abc.def-123"),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("before {} after", f"{BEGIN}\nb3BlbnNzaA==\n{END}"),
        ("cut short: {}", f"{BEGIN}\nb3BlbnNzaA"),
        ("postgres://admin:{}@db.example/x", "p@ss:word"),
        ("redis://:{}@cache", "hunter"),
        ("https://x.example/?access_token={}&page=2", "abc123"),
        ("export DB_PASSWORD={}; run", "hunter2"),
        ("AWS_SECRET_ACCESS_KEY = {}", "wJal/K7MDENG+bPx"),
        ("password: '{}' # yaml", "two words"),
        ('{{"apiKey": "{}", "n": 1}}', "with space"),
        (r"{{\"client_secret\": \"{}\"}}", "nested"),
        ("env['API_KEY'] = \"{}\"", "plain"),
        ("mysql --password {} -h db", "hunter2"),
        ("curl -s -u admin:{} https://x.example", "hunter2"),
        ("token={}", "ab" * 32),
        *(
            (around, "Zq8vK2mXw91Lp0Rt")
            for around in (
                *("STRIPE_KEY={}", "SECRET_KEY_BASE={}", "API_KEY_PROD: {}", "password2={}", "API key: {}"),
                *("Server=db;Pwd={};", "pass={}", '{{"auth": "{}"}}', "client_secret%3D{}", "<password>{}</password>"),
                *("password: str = '{}'", "password=b'{}'", 'password="""{}"""', "setenv('API_KEY', '{}')"),
                *("**Password:** {}", "my password is {}.", "ENV API_KEY {}", "login me password {}"),
                *("mysql -uroot -p{} db", "sshpass -p {} ssh x", "docker login -u me -p {}", "redis-cli -a {}"),
                *("IDENTIFIED BY '{}'", "auth=('me', '{}')", "Authorization: Api-Key {}"),
                *("https://{}@git.example/x", "https://x.example/?key={}", "https://x.example/?sv=1&sig={}"),
            )
        ),
        ("postgres://admin:{}@db.example/x", "with/slash"),
        ("Cookie: {}", "theme=dark; session=abc"),
    ],
)
def test_credentials_go_and_their_surroundings_stay(around, secret):
    assert redact(around.format(secret)) == around.format("[redacted-1]")


@pytest.mark.parametrize(
    "text",
    [
        "sha256:" + "ab" * 32,
        "commit " + "0f" * 20,
        "max_tokens=4096 tokenizer: gpt2 prompt_tokens: 12",
        "task-0123456789abcdefghij risk-assessment-of-the-quarter",
        "bearer bonds and the password policy",
        "https://example.org:8080/a@b ssh://git@example.org/x",
        "PWD=/srv/app password=$DB_PASSWORD api_key=None token: <yours> secret=${SECRET} if password == other",
        r"token=\w+",
        "pwd=/srv/app1 PUBLIC_KEY=abc123def bypass=abc123def cache_key=abc123def oauth: version2",
        "read secret notes2.txt, then mysql -u root -p shop, then mkdir -p build2",
        "token = lexer.next_significant() secret = os.environ.get('S') password = getpass()",
        '{"FAIL_TO_PASS": "test_a1", "authorization": "approved", "cost_per_token": 0.000012}',
    ],
)
def test_other_text_is_left_alone(text):
    assert redact(text) == text


def test_equal_secrets_share_a_mark_and_different_ones_do_not():
    assert redact(["password=one1", "password=two2", "passwd=one1"]) == [
        "password=[redacted-1]",
        "password=[redacted-2]",
        "passwd=[redacted-1]",
    ]


def test_a_field_is_judged_by_its_name_and_its_value_is_then_known_anywhere():
    value = {"log": "tried Kq7xjzHorse, then Kq7xjzH…", "password": "Kq7xjzHorse", "n": 2**70, "pin_secret": [1234]}
    assert redact(value) == {
        "log": "tried [redacted-1], then [redacted-1]…",
        "password": "[redacted-1]",
        "n": 2**70,
        "pin_secret": ["[redacted-2]"],
    }


def test_names_that_stand_beside_their_values():
    value = [["login", "--password", "swordfish", "-v"], {"name": "API_KEY", "value": "abc"}]
    assert redact(value) == [
        ["login", "--password", "[redacted-1]", "-v"],
        {"name": "API_KEY", "value": "[redacted-2]"},
    ]


@pytest.mark.parametrize(
    "shape",
    [
        lambda secret: {"password": {"value": secret}},
        lambda secret: {"Name": "API_KEY", "Value": secret},
        lambda secret: {"key": "api_key", "value": {"stringValue": secret}},
        lambda secret: {"headers": [["x-api-key", secret]], "required": ["password", "account2"]},
        lambda secret: {"secrets": {"ledger": secret}},
        lambda secret: [{"pwd": secret}, {"pwd": "/srv/app1"}],
    ],
)
def test_structures_that_name_a_secret(shape):
    assert redact(shape("Zq8vK2mXw91")) == shape("[redacted-1]")


def test_a_long_secret_that_repeats_itself_is_no_burden():
    assert redact("password=" + "ab12" * 20_000) == "password=[redacted-1]"


def test_own_patterns_spare_digests_and_marks():
    digest = "0123456789abcdef" * 4
    assert (
        redact(f"call 555 on {digest} password=x9", [r"\d+"]) == f"call [redacted-2] on {digest} password=[redacted-1]"
    )


def test_a_runaway_pattern_is_an_error_not_a_leak(monkeypatch):
    monkeypatch.setattr(redaction, "_MOST_SECONDS", 0.01)
    with pytest.raises(TrajscopeError, match="takes too long"):
        Redactor(["(a|aa)+$"]).text("a" * 60 + "b")


@given(st.text(), st.text(), st.sampled_from(PREFIXES))
def test_a_key_never_survives_and_a_second_pass_changes_nothing(before, after, prefix):
    redactor = Redactor()
    once = redactor.text(json.dumps(f"{before}\n{prefix}{TAIL} {after}"))
    assert TAIL not in once and redactor.text(once) == once
