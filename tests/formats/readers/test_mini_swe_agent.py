import pytest

from tests.formats.fixtures import CALLS, PROMPT
from tests.formats.fixtures.mini_swe_agent import mini_swe_agent
from tests.formats.logs import of_type, only_run, write

NOT_RUN = {"raw_output": "", "returncode": -1, "exception_info": "action was not executed"}


def read(tmp_path, log):
    run, events, problems = only_run(write(tmp_path / "m.json", log))
    assert problems == []
    return run, events


@pytest.mark.parametrize(
    ("answer", "code", "error", "accepted"),
    [
        ("<returncode>0</returncode>\n<output>\n</output>", 0, None, None),
        ("<returncode>2</returncode>\n<output>\n</output>", 2, True, None),
        ("<returncode>1</returncode>\n<warning>\nToo long.\n</warning><elided_chars>", 1, True, None),
        ("The last command <command>ls</command> timed out and has been killed.", None, "timed out", None),
        ("Command not executed. The user rejected your command", None, None, False),
    ],
)
def test_version_1_says_how_a_command_ended_in_text(tmp_path, answer, code, error, accepted):
    texts = {"user": PROMPT, "assistant": "```bash\nls\n```"}
    messages = [{"role": role, "content": text} for role, text in (*texts.items(), ("user", answer))]
    action, result = read(tmp_path, mini_swe_agent() | {"messages": messages})[1][-2:]
    assert (result.get("exit_code"), result.get("error"), action.get("accepted")) == (code, error, accepted)


def test_a_rejected_command_is_refused(tmp_path):
    log = mini_swe_agent()
    log["messages"][-1]["extra"] = NOT_RUN
    log["messages"].append({"role": "user", "content": "No.", "extra": {"interrupt_type": "UserRejection"}})
    assert [one.get("accepted") for one in of_type(read(tmp_path, log)[1], "action")] == [None, False]


def test_the_command_that_submitted_did_not_fail(tmp_path):
    log = mini_swe_agent(CALLS[:1])
    log["messages"][-1]["extra"] = NOT_RUN
    log["messages"].append({"role": "exit", "content": "", "extra": {"exit_status": "Submitted"}})
    assert not {"error", "exit_code"} & read(tmp_path, log)[1][-1].keys()


def test_a_reply_that_caused_a_format_error_is_kept(tmp_path):
    response = {"choices": [{"message": {"role": "assistant", "content": "I refuse."}}]}
    log = mini_swe_agent([])
    log["messages"].append({"role": "user", "content": "Use a tool.", "extra": {"cost": 0.5, "response": response}})
    call, reply, complaint = read(tmp_path, log)[1][1:]
    assert (call["cost"], reply["text"], complaint["role"]) == (0.5, "I refuse.", "user")


@pytest.mark.parametrize(
    ("written", "submission", "status", "name"),
    [
        ("Submitted", "diff --git a/x b/x\n", "Submitted", "submission.patch"),
        ("Submitted", "--- x.bak\n+++ x\n", "Submitted", "submission.patch"),
        ("Timeout", "The request timed out.", "error", "submission"),
        ("RepeatedFormatError", "none", "RepeatedFormatError", "submission"),
    ],
)
def test_the_ending_and_what_was_handed_in(tmp_path, written, submission, status, name):
    log = mini_swe_agent()
    log["info"] |= {"exit_status": written, "submission": submission}
    run, events = read(tmp_path, log)
    assert (run.summary.status, events[-1]["name"]) == (status, name)


@pytest.mark.parametrize("written", [2, 2.0, "2"])
def test_an_exit_code_in_any_spelling_is_a_failure(tmp_path, written):
    log = mini_swe_agent()
    log["messages"][-1]["extra"]["returncode"] = written
    result = read(tmp_path, log)[1][-1]
    assert (result["exit_code"], result["error"]) == (2, True)
