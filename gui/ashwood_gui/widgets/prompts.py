"""Questions that wait for an answer."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from ashwood_gui.preferences import preferences

SESSION_FILES = {".h5": "Ashwood session"}


def ask(parent: QWidget, question: str, *answers: str) -> str:
    """The first answer is the default, and the last is what Escape means."""
    box = QMessageBox(parent)
    box.setWindowTitle("Ashwood")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    buttons = [box.addButton(answer, QMessageBox.ButtonRole.ActionRole) for answer in answers]
    box.setDefaultButton(buttons[0])
    box.setEscapeButton(buttons[-1])
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    return answers[buttons.index(clicked)] if clicked in buttons else answers[-1]


def _folder() -> str:
    return str(preferences().value("folder", ""))


def paths_to_open(parent: QWidget, title: str, kinds: str) -> list[Path]:
    paths = [Path(name) for name in QFileDialog.getOpenFileNames(parent, title, _folder(), kinds)[0]]
    if paths:
        preferences().setValue("folder", str(paths[0].parent))
    return paths


def path_to_save(parent: QWidget, title: str, name: str, kinds: dict[str, str]) -> Path | None:
    """`kinds` gives each suffix its description. The path always has one of those suffixes."""
    filters = {f"{kind} (*{suffix})": suffix for suffix, kind in kinds.items()}
    stem = "".join(letter if letter.isalnum() or letter in " -_" else "_" for letter in name)
    given, chosen = QFileDialog.getSaveFileName(parent, title, str(Path(_folder()) / stem), ";;".join(filters))
    if not given:
        return None
    path = Path(given)
    preferences().setValue("folder", str(path.parent))
    if path.suffix.lower() not in kinds:  # The dialog has asked about the name as typed, and not about this one.
        path = path.with_name(path.name + filters.get(chosen, next(iter(kinds))))
        if path.exists() and ask(parent, f"{path.name} exists. Replace it?", "Replace", "Cancel") != "Replace":
            return None
    return path
