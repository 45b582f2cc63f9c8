"""A short, seeded pass over the fuzz targets, so that they keep working and the commonest shapes stay covered."""

import pytest

from tests.fuzz.targets import TARGETS, json_seeds, readers, reshape


@pytest.mark.parametrize("name", TARGETS)
def test_each_target_takes_its_own_seeds(name):
    target, seeds = TARGETS[name]
    assert [target(seed) for seed in seeds()]


def test_no_reader_trips_over_one_changed_value():
    logs = json_seeds()
    assert [readers(reshape(log, seed)) for log in logs for seed in range(4)]
