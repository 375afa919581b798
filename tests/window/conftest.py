import gc
import threading

import pytest

from ashwood_gui import application
from ashwood_gui.widgets import prompts
from window.driving import Driver


@pytest.fixture(scope="session")
def prepared(qapp):
    application.prepare(qapp)


@pytest.fixture
def new_window(qtbot, prepared, monkeypatch):
    """Opens real windows. Only the questions that wait for an answer are replaced, by a list of answers."""
    drivers, answers, questions = [], [], []

    def answer(_, question, *__):
        questions.append(question)
        return answers.pop(0)

    for name in ("ask", "paths_to_open", "path_to_save"):
        monkeypatch.setattr(prompts, name, answer)

    def open_one():
        drivers.append(Driver(qtbot, application.open_window([], warm=False), answers, questions))
        return drivers[-1]

    yield open_one
    unused = list(answers)
    for driver in drivers:
        answers[:] = ["Discard"]
        driver.window.close()
        driver.window.deleteLater()
    drivers.clear()
    qtbot.wait(1)
    gc.collect()
    gc.enable()
    qtbot.waitUntil(
        lambda: not [thread for thread in threading.enumerate() if thread.name.startswith("ashwood")], timeout=30_000
    )
    assert not unused


@pytest.fixture
def user(new_window):
    return new_window()
