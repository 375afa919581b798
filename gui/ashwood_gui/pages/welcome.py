"""What an empty window offers."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QListWidget, QListWidgetItem

from ashwood_gui.dialogs.examples import Gallery
from ashwood_gui.pages.page import Page
from ashwood_gui.preferences import recent_files
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.layouts import holder, row, stack
from ashwood_gui.widgets.text import button, label, tooltip


class Welcome(Page):
    def __init__(
        self, state: AppState, choose_file: Callable[[], None], open_paths: Callable[[list[Path]], None]
    ) -> None:
        super().__init__(state)
        self._open_paths, self._paths = open_paths, list[Path]()
        self.open_button = button(
            "Open a table…",
            choose_file,
            "CSV, a workbook, SPSS, Stata, SAS, R, FITS, Parquet, PLINK, a chain or a session",
        )
        self.open_button.setProperty("kind", "main")
        self.gallery, self.recent = Gallery(state), QListWidget()
        self.recent.setAccessibleName("Recent files")
        self.recent.itemClicked.connect(self._open)
        self.recent.itemActivated.connect(self._open)
        self._recent_part = holder(stack(label("Recent", "heading"), self.recent, grows=self.recent))
        start = stack(
            label("Ashwood", "title"),
            label("Which of many predictors matter? Which model do the data support?"),
            row(self.open_button, None),
            label("Or drop a table, a chain or a session here, or paste cells from a spreadsheet.", "hint"),
            self._recent_part,
            None,
        )
        start.setSpacing(12)
        layout = row(
            holder(start), holder(stack(label("Examples", "heading"), self.gallery, grows=self.gallery)), margin=36
        )
        layout.setSpacing(36)
        layout.setStretch(0, 2)
        layout.setStretch(1, 3)
        self.setLayout(layout)

    def refresh(self) -> None:
        self._paths = recent_files()
        self.recent.clear()
        for path in self._paths:
            QListWidgetItem(path.name, self.recent).setToolTip(tooltip(str(path)))
        self._recent_part.setVisible(bool(self._paths))

    def _open(self, item: QListWidgetItem) -> None:
        if not any(task.label for task in self.state.tasks.active):  # A double click is one wish.
            self._open_paths([self._paths[self.recent.row(item)]])
