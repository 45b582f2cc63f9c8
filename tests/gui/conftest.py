import pytest

from tests.gui.driver import Driver
from viewer.gui.kit.jobs import Jobs
from viewer.gui.window import Window
from viewer.workers import Workers


@pytest.fixture(scope="session")
def warm_workers():
    """Starting worker processes is most of a short test's time, so windows hand theirs on."""
    idle: list[Workers] = []
    yield idle
    for workers in idle:
        workers.stop()


def hand_over(jobs: Jobs, idle):
    while not idle and (workers := jobs.take_idle_workers()):
        idle.append(workers)


@pytest.fixture
def another_user(qtbot, warm_workers):
    """Opens the real window, with a driver that works it as a person would."""
    drivers, failures = [], []

    def start():
        window = Window()
        window.state.jobs.failed.connect(lambda *failure: failures.append(failure))
        while warm_workers:
            window.state.jobs.keep_workers(warm_workers.pop())
        window.resize(1600, 900)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        drivers.append(Driver(qtbot, window, failures))
        return drivers[-1]

    yield start
    for driver in drivers:
        hand_over(driver.state.jobs, warm_workers)
        driver.state.close()
        driver.window.hide()
        driver.window.deleteLater()
    qtbot.wait(1)
    assert not failures, "a job failed, and the test did not expect it"


@pytest.fixture
def user(another_user):
    return another_user()


@pytest.fixture
def small(user):
    user.window.resize(1280, 720)
    return user
