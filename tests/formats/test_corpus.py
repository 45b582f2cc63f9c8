"""What must hold across the real logs."""

from tests.formats.logs import opened
from tests.support import seal, trajscope


def test_sealing_keeps_every_run_as_it_is(corpus, tmp_path):
    folders = [folder for folder in corpus.iterdir() if folder.is_dir() and not folder.name.startswith("tau")]
    before, after = (opened(*paths)[0] for paths in (folders, [seal(tmp_path / "all.zip", *folders)]))
    assert {(run.id, run.content_sha256) for run, _ in before} == {(run.id, run.content_sha256) for run, _ in after}


def test_parts_of_a_run_are_not_listed_beside_it(corpus):
    runs, _ = opened(corpus / "atif")
    assert sorted(len(run.provenance.files) for run, _ in runs) == [1, 1, 2, 5]
    review = next(events for run, events in runs if len(run.provenance.files) == 5)
    assert sum(event["type"] == "action" and "parent" in event for event in review) == 29


def test_inline_subagents_nest_under_their_task(corpus):
    ((_, events),), _ = opened(corpus / "claude-code/v1.0.98-inline-subagents.jsonl")
    tasks = {event["id"] for event in events if event.get("name") == "Task"}
    nested = [event["parent"] for event in events if event["type"] == "action" and "parent" in event]
    assert (len(nested), set(nested)) == (156, tasks)


def test_the_same_samples_under_two_models_share_trees(corpus):
    trees = trajscope("tree", *corpus.glob("inspect/popularity-5epochs-*"), "--json").json["trees"]
    assert [len(tree["runs"]) for tree in trees] == [10] * 10


def test_different_questions_under_one_name_do_not(corpus):
    assert len(trajscope("tree", *corpus.glob("langsmith/langgraph-*"), "--json").json["trees"]) == 3


def test_one_alias_served_by_two_models_is_drift(corpus):
    drift = trajscope("diff", *sorted(corpus.glob("mini-swe-agent/astropy*deepseek*")), "--json").json["drift"]
    paths = {item["path"] for item in drift}
    assert {"models.main.served", "models.main.parameters.top_p"} <= paths
    assert "models.main.requested" not in paths
