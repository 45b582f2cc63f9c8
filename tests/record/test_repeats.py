from viewer.record.repeats import experiments


def runs(arm, same_actions, status="success", count=10):
    stated = {"id": "e", "arm": arm, "repeats": 10, "set": {"temperature": 1.5}}
    replay_of = {"run_id": "r", "from_step": 3, "same_actions": same_actions, "experiment": stated}
    return [
        {"run_id": f"{arm}-{status}-{number}", "replay_of": replay_of, "outcome": {"status": status}}
        for number in range(count)
    ]


def test_a_difference_is_claimed_only_of_a_whole_experiment_whose_interval_excludes_none():
    controls = runs("unchanged", True)
    changed = runs("changed", False, count=9) + runs("changed", False, "error", 1)
    (whole,) = experiments([*controls, *controls, *changed, {"replay_of": "r"}, {}])
    assert [(str(one.changed), str(one.unchanged), one.differs) for one in whole.measures] == [
        ("0/9", "10/10", True),
        ("9/9", "10/10", False),
    ]
    assert "made a difference to how often a run acted as the original did. Left out: 1 run" in whole.conclusion
    assert "Only 19 of its 20" in experiments(controls + changed[:9])[0].conclusion
    assert "do not show" in experiments(controls + runs("changed", True))[0].conclusion
    assert "Nothing can be said" in experiments(controls)[0].conclusion
