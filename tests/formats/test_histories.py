"""Each request repeats the conversation so far, which must not be stored again each time."""

from tests.formats.logs import http_log, of_type, write
from viewer.case.evidence import Evidence
from viewer.store.events import read_events, resolved_input


def test_a_few_long_results_are_not_stored_once_for_each_later_call(tmp_path):
    log = http_log([("look", {"page": page}, f"{page:02}" * 25_000) for page in range(20)])
    with Evidence() as evidence:
        (run,) = evidence.open([str(write(tmp_path / "http.json", log))])
        last = of_type(read_events(run.transcript, range(len(run.transcript))), "model_call")[-1]
        assert resolved_input(run.transcript, last["seq"]) == log[-1]["request"]["body"]["messages"]
        # Once as a result, and once in the input that follows it.
        assert run.transcript.size < 2.2 * 20 * 50_000
