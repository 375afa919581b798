"""The strips above and below the window's columns: messages, questions, an example's hint, and work in progress."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from ashwood.api import Table, TableStep
from ashwood_gui.state import launching, preparing
from ashwood_gui.state.app_state import AppState, Remedy
from ashwood_gui.state.tasks import Task
from ashwood_gui.widgets.layouts import row
from ashwood_gui.widgets.text import button, label, say

if TYPE_CHECKING:
    from ashwood.preparation.questions import Query

MOST_ANSWERS = 3


class MessageBar(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._remedy: Remedy | None = None
        self.message, self.remedy = label(kind="error"), button("", self._remedied)
        self.setLayout(row(self.message, self.remedy, button("Dismiss", self.hide), grows=self.message, margin=4))
        self.hide()
        state.complained.connect(self._show)

    def _show(self, message: str, remedy: Remedy | None) -> None:
        self._remedy = remedy
        say(self.message, message)
        self.remedy.setText(remedy[0] if remedy else "")
        self.remedy.setVisible(bool(remedy))
        self.setVisible(bool(message))

    def _remedied(self) -> None:
        self.hide()
        if self._remedy:
            self._remedy[1]()


def _query_about(table: Table) -> Query | None:
    from ashwood.preparation.questions import next_query

    return next_query(table)


class QueryBar(QWidget):
    """Asks what the current table leaves in doubt. One click answers."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._answers = state, list[list[TableStep]]()
        self._table: Table | None = None
        self._looking: Task | None = None
        self.question = label(kind="warning")
        self.buttons = [button("", partial(self._answer, place)) for place in range(MOST_ANSWERS)]
        self.setLayout(row(self.question, *self.buttons, grows=self.question, margin=4))
        self.hide()
        state.changed.connect(self._refresh)

    def _refresh(self) -> None:
        data = self._state.data
        if (table := data.table if data and not data.reading else None) is self._table:
            return
        self._table = table
        self.hide()
        if self._looking:
            self._looking.cancel()
        self._looking = self._state.tasks.start(lambda _: _query_about(table), self._show) if table else None

    def _show(self, query: Query | None) -> None:
        if query:
            say(self.question, query.text)
            self._answers = list(query.answers.values())
            for each, text in zip(self.buttons, [*query.answers, "", ""], strict=False):
                each.setText(text)
                each.setVisible(bool(text))
            self.show()

    def _answer(self, place: int) -> None:
        preparing.add_steps(self._state, self._answers[place])


class ExampleBar(QWidget):
    """What to look for in an example, and a button for the runs that it suggests."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.summary, self.run = label(kind="note"), button("Run the example", self._run)
        self.run.setProperty("kind", "main")
        self.dismiss = button("Hide", self._dismiss)
        self._dismissed: object = None
        self.setLayout(row(self.summary, self.run, self.dismiss, grows=self.summary, margin=4))
        self.hide()
        state.changed.connect(self._refresh)

    def _refresh(self) -> None:
        example = self._state.examples.get(self._state.table_id)
        self.summary.setText(example.summary if example else "")
        self.setVisible(bool(example and example is not self._dismissed and (self._state.data or self._state.subjects)))

    def _dismiss(self) -> None:
        self._dismissed = self._state.examples.get(self._state.table_id)
        self.hide()

    def _run(self) -> None:
        self._state.attempt(lambda: launching.run_example(self._state))


class TaskBar(QWidget):
    """The newest piece of work that has a label."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.text, self.progress = label(wrap=False), QProgressBar(textVisible=False)
        self.progress.setFixedWidth(160)
        self.progress.setAccessibleName("Progress")
        self.cancel = button("Cancel", self._cancel)
        self.cancel.setFixedHeight(self.fontMetrics().height() + 6)
        self.setLayout(row(None, self.text, self.progress, self.cancel))
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._refresh)
        self.hide()
        state.tasks.changed.connect(self._refresh)

    def _task(self) -> Task | None:
        return next((task for task in reversed(self._state.tasks.active) if task.label), None)

    def _refresh(self) -> None:
        self.setVisible(bool(task := self._task()))
        if task is None:
            return self._timer.stop()
        self.text.setText(": ".join(filter(None, (task.label, task.stage))))
        self.progress.setMaximum(0 if task.fraction is None else 1000)
        self.progress.setValue(int(1000 * (task.fraction or 0)))
        self.cancel.setVisible(task.can_stop)
        self._timer.start()

    def _cancel(self) -> None:
        if task := self._task():
            task.cancel()
        self._refresh()
