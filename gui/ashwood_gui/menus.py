"""The menus and their shortcuts."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from ashwood.api import InputError
from ashwood.engine.registry.plugins import version
from ashwood.records.session import Run
from ashwood.tables.names import as_ranges
from ashwood.views import reproduce
from ashwood_gui import theme
from ashwood_gui.dialogs.batch import BatchDialog
from ashwood_gui.dialogs.examples import SimulateDialog, start_example
from ashwood_gui.dialogs.joining import JoinDialog
from ashwood_gui.dialogs.log import LogDialog
from ashwood_gui.dialogs.plugins import PluginsDialog
from ashwood_gui.dialogs.settings import SettingsDialog
from ashwood_gui.preferences import preferences, recent_files
from ashwood_gui.state import launching, preparing
from ashwood_gui.state.preparing import current_table
from ashwood_gui.widgets import prompts
from ashwood_gui.widgets.text import menu_text, tooltip
from ashwood_gui.window import Window

Key = QKeySequence.StandardKey
ABOUT = """Ashwood {}. MIT licence.

In a plot, scroll to zoom, drag to move, double-click to reset, and right-click to export.
Select several runs (Ctrl-click) to lay them over each other, or several methods to run them side by side."""


class Menus(QObject):
    """They know the window, which owns them and knows nothing of them."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self._state = window, window.state
        self.actions: dict[str, QAction] = {}  # By text.
        for title, fill in (
            ("&File", self._file),
            ("&Edit", self._edit),
            ("&Data", self._data),
            ("&Run", self._run),
            ("&View", self._view),
            ("E&xamples", self._examples),
            ("&Help", self._help),
        ):
            fill(window.menuBar().addMenu(title))
        self._state.changed.connect(self._enable)
        self._enable()

    def _add(self, menu: QMenu, text: str, act: Callable[[], object], key: Key | str = "") -> QAction:
        action = self.actions[text.replace("&", "").removesuffix("…")] = menu.addAction(text)
        action.setShortcut(QKeySequence(key))
        action.setAutoRepeat(False)
        action.triggered.connect(lambda: self._state.attempt(act))
        return action

    def _on_run(self, act: Callable[[Run], object]) -> Callable[[], object]:
        def with_lead() -> object:
            runs = self._state.selected_run_ids or self._state.shown_runs(self._window.results.question)
            if not runs:
                raise InputError("Select a run first.")
            return act(self._state.session.runs[runs[0]])

        return with_lead

    def _undoes_a_step(self) -> bool:
        workspace = self._state.workspace
        return preparing.can_undo(self._state) and (workspace.last_edit_was_a_step or not workspace.can_undo)

    def _undo_last(self) -> None:
        if self._undoes_a_step():
            preparing.undo(self._state)
        else:
            self._state.workspace.undo()

    def _enable(self) -> None:
        self._undo.setEnabled(self._state.workspace.can_undo or preparing.can_undo(self._state))
        self._undo.setText("&Undo the step" if self._undoes_a_step() else "&Undo delete")
        for action in self._on_selection:
            action.setEnabled(bool(self._state.selection))

    def _file(self, menu: QMenu) -> None:
        window, documents = self._window, self._window.documents
        self._add(menu, "&New session", documents.new, Key.New)
        self._add(menu, "&Open…", window.opener.choose, Key.Open)
        self.recent = menu.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        self._add(menu, "&Import runs from another session…", documents.import_runs)
        menu.addSeparator()
        self._add(menu, "&Save", documents.save, Key.Save)
        self._add(menu, "Save &as…", documents.save_as, "Ctrl+Shift+S")
        self._add(menu, "Save a copy &without the data…", window.outputs.copy_without_data)
        menu.addSeparator()
        self._add(menu, "Export the &plots…", lambda: window.plots.export(), "Ctrl+E")
        self._add(menu, "Export the &table…", lambda: window.sheets.export(), "Ctrl+Shift+E")
        self._add(menu, "Export the &chain…", self._on_run(window.outputs.chain))
        self._add(menu, "Write a r&eport…", window.outputs.report)
        menu.addSeparator()
        self._add(menu, "&Quit", window.close, "Ctrl+Q")

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in recent_files():
            self.recent.addAction(menu_text(path.name), partial(self._window.opener.open, [path]))

    def _edit(self, menu: QMenu) -> None:
        window, state, listed = self._window, self._state, self._window.session_panel.view
        self._undo = self._add(menu, "&Undo delete", self._undo_last, Key.Undo)
        rename = self._add(menu, "&Rename", window.session_panel.rename, "F2")
        delete = self._add(menu, "&Delete", lambda: state.delete(state.selection), Key.Delete)
        delete.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._on_selection = rename, delete
        menu.addSeparator()
        self._add(menu, "Copy the &plots", lambda: window.plots.copy())
        self._add(menu, "Copy the &table", lambda: window.sheets.copy())
        copies = [
            self._add(menu, text, self._on_run(partial(window.outputs.copy, write=write)))
            for text, write in (("Copy as &command", reproduce.as_command), ("Copy as P&ython", reproduce.as_python))
        ]
        menu.addSeparator()
        self._add(menu, "P&lugins…", lambda: PluginsDialog(window, state).open())
        self._add(menu, "&Settings…", lambda: SettingsDialog(window).open(), Key.Preferences)
        listed.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        listed.addActions([rename, delete, *copies])

    def _data(self, menu: QMenu) -> None:
        window, subjects = self._window, self._window.evidence_controls.subjects
        self._add(menu, "&Paste cells", window.opener.paste, Key.Paste)
        self._add(menu, "&Change how the table is read…", window.opener.change_reading)
        menu.addSeparator()
        for text, (act, _) in window.data_page.steps.commands.items():
            self._add(menu, text, act)
        menu.addSeparator()
        self._add(menu, "&Join two tables…", lambda: JoinDialog(window, self._state).open())
        self._add(menu, "Take the table as posterior &draws, or back", window.opener.toggle_draws)
        self._add(menu, "&Simulate…", lambda: SimulateDialog(window, self._state).open())
        menu.addSeparator()
        self._add(menu, "&New model", subjects.new, "Ctrl+M")
        self._add(menu, "Models from a &template…", subjects.from_template, "Ctrl+T")
        self._add(menu, "&Open models…", subjects.open)

    def _run(self, menu: QMenu) -> None:
        window, state = self._window, self._state
        self._add(menu, "&Run", lambda: window.controls.launch(), "Ctrl+R")
        self._add(menu, "&Stop", state.stop, "Esc")
        menu.addSeparator()
        self._add(menu, "Fit many responses (&batch)…", self._batch, "Ctrl+B")
        self._add(menu, "&Predict new rows…", self._on_run(window.outputs.predict))
        menu.addSeparator()
        self._add(menu, "Repeat with &new seeds", lambda: window.controls.launch(launching.run_seeds))
        self._add(menu, "Prior sensiti&vity", window.evidence_controls.widths.click)
        self._add(menu, "&Extend the chain", self._on_run(partial(launching.extend_chain, state)))
        again = self._add(menu, "Run &again", self._on_run(partial(launching.run_again, state)))
        window.session_panel.view.addAction(again)

    def _batch(self) -> None:
        (_, table), controls = current_table(self._state), self._window.regression_controls
        controls.refresh()
        controls.commit()
        page = self._window.data_page
        selected = as_ranges(table, page.view.names()) if page.view.cells.table is table else ""
        BatchDialog(self._window, self._state, controls.methods.chosen, controls.methods.requests, selected).open()

    def _view(self, menu: QMenu) -> None:
        for place, name in enumerate(("&Data", "&Regression", "&Evidence")):
            self._add(menu, name, partial(self._window.tabs.setCurrentIndex, place), f"Ctrl+{place + 1}")
        self._add(menu, "Reset &zoom", lambda: self._window.plots.reset_zoom(), "Ctrl+0")
        themes = menu.addMenu("&Theme")
        group = QActionGroup(themes)
        for choice in theme.CHOICES:
            action = group.addAction(self._add(themes, choice, partial(self._window.apply_theme, choice)))
            action.setCheckable(True)
            action.setChecked(choice == preferences().value("theme", "System"))

    def _examples(self, menu: QMenu) -> None:
        def fill() -> None:
            menu.clear()
            for item in self._state.registry.items("example", wait=False):
                action = self._add(menu, menu_text(item.label), partial(start_example, self._state, item))
                action.setToolTip(tooltip(item.summary))

        menu.setToolTipsVisible(True)
        self._state.plugins_changed.connect(fill)
        fill()

    def _help(self, menu: QMenu) -> None:
        self._add(menu, "Open the &log", lambda: LogDialog(self._window).open())
        self._add(menu, "&About Ashwood", lambda: prompts.ask(self._window, ABOUT.format(version()), "Close"), "F1")
