"""Makes the README's pictures from the real window: .venv/bin/python docs/screenshots.py"""

import os
import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from ashwood_gui import application
from ashwood_gui.menus import Menus

PICTURES = {
    "regression": ("Diabetes: which measurements matter?", "Light"),
    "evidence": ("Evidence: which polynomial?", "Dark"),
}


def pause(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def main():
    application.prepare(QApplication(["ashwood", "-platform", "offscreen"]))
    for name, (example, look) in PICTURES.items():
        window = application.open_window([], warm=False)
        window.resize(1280, 760)
        window.apply_theme(look)
        for act in (window.findChild(Menus).actions[example].trigger, window.example_bar.run.click):
            act()
            pause(200)
            while not window.state.tasks.idle:
                pause(50)
        pause(300)
        window.grab().save(str(Path(__file__).with_name(f"{name}.png")))
        window.documents.recovery.close()
        window.hide()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ASHWOOD_HOME"] = home
        main()
