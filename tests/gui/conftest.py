import pytest

from tests.gui.driver import Driver
from viewer.gui.window import Window


@pytest.fixture
def user(qtbot):
    """The real window, with a driver that works it as a person would."""
    window = Window()
    failures = []
    window.state.jobs.failed.connect(lambda *failure: failures.append(failure))
    window.resize(1600, 900)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    driver = Driver(qtbot, window, failures)
    yield driver
    window.state.close()
    window.hide()
    window.deleteLater()
    qtbot.wait(1)
    assert not failures, "a job failed, and the test did not expect it"
