"""The plugins, and what went wrong with any of them."""

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QPlainTextEdit, QTreeWidget, QTreeWidgetItem, QWidget

from ashwood.engine.registry.plugins import Plugin, set_disabled
from ashwood.system.folders import plugin_folder
from ashwood_gui.dialogs.dialog import Dialog
from ashwood_gui.state.app_state import AppState
from ashwood_gui.widgets.layouts import row
from ashwood_gui.widgets.text import button


class PluginsDialog(Dialog):
    def __init__(self, parent: QWidget, state: AppState) -> None:
        super().__init__(parent, "Plugins", "")
        self._state, self._plugins = state, tuple[Plugin, ...]()
        self.list, self.details = QTreeWidget(), QPlainTextEdit(readOnly=True)
        self.list.setRootIsDecorated(False)
        self.list.setAccessibleName("Plugins")
        self.details.setAccessibleName("What it offers, or its error")
        self.list.setHeaderLabels(["Plugin", "Version", "State", "Origin"])
        self.list.currentItemChanged.connect(self._describe)
        self.toggle = button("Disable", self._toggle)
        self.reload = button("Reload", state.reload_plugins, "Pick up new and edited plugins.")
        folder = button("Open the plugin folder", self._open_folder, f"Each .py file in {plugin_folder()} is a plugin.")
        self.lay_out(self.list, row(self.toggle, self.reload, folder, None), self.details)
        self.resize(720, 520)
        state.plugins_changed.connect(self._fill)
        self._fill()

    def _current(self) -> Plugin:
        return self._plugins[max(self.list.currentIndex().row(), 0)]

    def _fill(self) -> None:
        before = self._current().source.name if self._plugins else ""
        self.list.clear()
        self._plugins = tuple(sorted(self._state.registry.plugins(wait=False), key=lambda item: item.source.built_in))
        for plugin in self._plugins:
            item = QTreeWidgetItem(self.list, [plugin.source.name, plugin.source.version, plugin.state, plugin.origin])
            if plugin.source.name == before or plugin is self._plugins[0]:
                self.list.setCurrentItem(item)
        self.list.resizeColumnToContents(0)

    def _describe(self) -> None:
        plugin = self._current()
        items = "\n".join(f"{item.kind} {item.id}: {item.summary or item.label}" for item in plugin.listed)
        self.details.setPlainText("\n\n".join(filter(None, (plugin.error, plugin.traceback, items))))
        self.toggle.setText("Enable" if plugin.disabled else "Disable")
        self.toggle.setEnabled(not plugin.source.built_in)

    def _toggle(self) -> None:
        plugin = self._current()
        self._state.attempt(lambda: set_disabled(plugin.source.name, not plugin.disabled))
        self._state.reload_plugins()

    def _open_folder(self) -> None:
        plugin_folder().mkdir(parents=True, exist_ok=True)
        QDesktopServices.openUrl(QUrl.fromLocalFile(plugin_folder()))
