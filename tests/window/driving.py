"""Works the window as a person does."""

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QDialog

from ashwood_gui.menus import Menus

LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, qtbot, window, answers, questions):
        self.qtbot, self.window, self.state, self.answers, self.questions = (
            qtbot,
            window,
            window.state,
            answers,
            questions,
        )
        self.menus = window.findChild(Menus)
        with qtbot.waitSignal(self.state.plugins_changed, timeout=60_000):
            pass

    @property
    def runs(self):
        return list(self.state.session.runs.values())

    @property
    def message(self):
        return self.window.messages.message.text() if self.window.messages.isVisible() else ""

    @property
    def dialog(self):
        return next(dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible())

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)

    def wait(self):
        self.until(lambda: self.state.tasks.idle)

    def click(self, widget):
        assert widget.isVisible() and widget.isEnabled()
        self.qtbot.mouseClick(widget, LEFT)

    def menu(self, name, *answers):
        self.answers += answers
        assert self.menus.actions[name].isEnabled()
        self.menus.actions[name].trigger()
        self.wait()

    def drop(self, *paths):
        dropped = QMimeData()
        dropped.setUrls([QUrl.fromLocalFile(path) for path in paths])
        self.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, LEFT, NO_KEY))
        self.wait()

    def type(self, field, text):
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return if field.window() is self.window else Qt.Key.Key_Tab)

    def pick(self, chooser, name):
        chooser.choose(name)
        chooser.activated.emit(chooser.currentIndex())

    def choose(self, *labels, **options):
        methods = self.window.controls.methods
        for place, label in enumerate(labels):
            [item] = methods.list.findItems(label, Qt.MatchFlag.MatchExactly)
            methods.list.scrollToItem(item)
            held = Qt.KeyboardModifier.ControlModifier if place else NO_KEY
            self.qtbot.mouseClick(methods.list.viewport(), LEFT, held, methods.list.visualItemRect(item).center())
        for name, value in options.items():
            field = methods.form.fields.get(name) or methods.shared.fields[name]
            self.pick(field, value) if hasattr(field, "choose") else self.type(field, str(value))

    def run(self, *labels, **options):
        before = len(self.runs)
        self.choose(*labels, **options)
        self.click(self.window.controls.run)
        assert not self.window.controls.error.text()
        self.wait()
        return self.runs[before:]

    def add_model(self, text):
        self.menu("New model")
        self.window.evidence.model.editor.insertPlainText(text)

    def figures(self, page=None):
        if page:
            self.window.results.turn_to(page)
        self.window.results.plots.repaint()
        return {figure.title: figure for figure in self.window.results.plots.figures}

    def look_at_everything(self):
        results = self.window.results
        for index in reversed(range(results is self.window.evidence, results.tabs.count())):
            results.tabs.setCurrentIndex(index)
            self.window.grab()
        for index in reversed(range(results.tables.tabs.count())):
            results.tables.tabs.setCurrentIndex(index)
            self.window.grab()
