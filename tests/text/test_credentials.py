"""The recorder, the readers and exports agree on what is a credential."""

import pytest

from viewer.formats.wire.settings import without_secrets
from viewer.record.privacy import Privacy
from viewer.text.redact import Redactor

CLEANERS = (lambda value: Privacy(False).encode(value)[0], without_secrets, lambda value: Redactor().value(value))


@pytest.mark.parametrize("clean", CLEANERS)
@pytest.mark.parametrize("name", ["token", "passwd", "signing_key", "passphrase", "apiKey", "DB_PASSWORD_2", "Cookie"])
def test_each_leaves_out_the_same_names(clean, name):
    assert "made-up" not in str(clean({"inner": {name: "made-up-value"}}))


@pytest.mark.parametrize("clean", CLEANERS)
@pytest.mark.parametrize("name", ["max_tokens", "eos_token", "next_page_token", "author", "keyword"])
def test_and_keeps_the_same(clean, name):
    assert "made-up" in str(clean({name: "made-up-value"}))


def test_a_value_that_starts_like_the_end_of_a_key_does_not_hide_its_name():
    assert "made-up" not in Privacy(False).encode({"password": ":made-up"})[0]


def test_a_models_or_a_lexers_token_is_recorded():
    assert Privacy(False).encode({"token": "while", "logprobs": [{"token": "_internal2"}]})[1]
