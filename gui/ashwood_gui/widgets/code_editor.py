"""An editor for model text, with highlighting, completion and a mark where the text is wrong."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QStringListModel, Qt
from PySide6.QtGui import QFontDatabase, QKeyEvent, QSyntaxHighlighter, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCompleter, QPlainTextEdit, QTextEdit

from ashwood.models.distributions import DISTRIBUTIONS
from ashwood.models.functions import CONSTANTS, FUNCTION_NAMES
from ashwood.models.syntax import TOKEN, Place, quoted
from ashwood_gui import theme

KEYWORDS = (*FUNCTION_NAMES, *CONSTANTS, "loglik")
MOST_COMPLETIONS = 30
ACCEPTING = (Qt.Key.Key_Enter, Qt.Key.Key_Return, Qt.Key.Key_Tab, Qt.Key.Key_Escape)


def _units(text: str) -> int:
    """Qt counts positions in UTF-16."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class Highlighter(QSyntaxHighlighter):
    columns: frozenset[str] = frozenset()

    def highlightBlock(self, text: str) -> None:
        colours = theme.colours()
        for token in TOKEN.finditer(text):
            word = token[0].strip("`")
            if word.startswith("#"):
                colour = colours.faint
            elif word in self.columns:
                colour = colours.good
            elif word in DISTRIBUTIONS or word in KEYWORDS:
                colour = colours.accent
            else:
                continue
            self.setFormat(_units(text[: token.start()]), _units(token[0]), colour)


class CodeEditor(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Model text")
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF() + 1)
        self.setFont(font)
        self.setTabChangesFocus(True)
        self.setAcceptDrops(False)  # A dropped file is for the window to open.
        self.setPlaceholderText(
            "a ~ Normal(0, 10)\nb ~ Normal(0, 10)\nnoise ~ HalfNormal(5)\ny ~ Normal(a + b*x, noise)"
        )
        self._highlighter = Highlighter(self.document())
        self._columns: Sequence[str] = ()
        self._words = QStringListModel(self)
        self.completer = QCompleter(self._words, self)
        self.completer.setWidget(self)
        self.completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.completer.activated.connect(self._complete)

    def use_columns(self, columns: Sequence[str]) -> None:
        if columns is not self._columns:
            self._columns, self._highlighter.columns = columns, frozenset(columns)
            self._highlighter.rehighlight()

    def mark(self, place: Place | None) -> None:
        marks = []
        if place:
            block = self.document().findBlockByNumber(min(place.line, self.blockCount()) - 1)
            start = max(min(place.column, len(block.text())) - 1, 0)
            token = TOKEN.match(block.text(), start)
            cursor = QTextCursor(block)
            cursor.setPosition(block.position() + _units(block.text()[:start]))
            end = block.position() + _units(block.text()[: token.end() if token else start + 1])
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            look = QTextCharFormat()
            look.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            look.setUnderlineColor(theme.colours().alarm)
            look.setBackground(theme.colours().alarm_ground)
            marks = [mark := QTextEdit.ExtraSelection()]
            mark.cursor, mark.format = cursor, look
        self.setExtraSelections(marks)

    def _begun(self) -> str:
        """The part of a name before the cursor."""
        cursor = self.textCursor()
        cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        found = re.search(r"\b[^\W\d]\w*$", cursor.selectedText()[-200:])
        return found[0] if found and "#" not in cursor.selectedText() else ""

    def _complete(self, word: str) -> None:
        cursor = self.textCursor()
        cursor.setPosition(cursor.position() - _units(self._begun()), QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(word)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self.completer.popup()
        assert popup
        if popup.isVisible() and event.key() in ACCEPTING:
            return event.ignore()  # The completer takes it.
        super().keyPressEvent(event)
        begun, words = self._begun(), []
        if len(begun) > 1 and event.text():
            own = re.findall(r"^\s*([^\W\d]\w*)", self.toPlainText(), re.MULTILINE)
            known = dict.fromkeys((*own, *DISTRIBUTIONS, *KEYWORDS, *self._columns))
            words = [] if begun in known else [word for word in known if word.lower().startswith(begun.lower())]
        self._words.setStringList(
            [quoted(word) if word in self._columns else word for word in words[:MOST_COMPLETIONS]]
        )
        if not words:
            return popup.hide()
        place = self.cursorRect()
        place.setWidth(220)
        self.completer.complete(place)
        popup.setCurrentIndex(popup.model().index(0, 0))
