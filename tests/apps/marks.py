"""A window that reports each click with its place on the window, and each key. A key takes it TYPIST_MS."""

import os
import time

from probe import log
from PyQt6 import QtCore as C
from PyQt6 import QtGui as G
from PyQt6 import QtWidgets as W


class Sheet(W.QWidget):
    def mousePressEvent(self, event):
        log("press", [event.pos().x(), event.pos().y()])

    def keyPressEvent(self, event):
        if event.text():
            log("return" if event.key() == C.Qt.Key.Key_Return else "key", event.text())
            time.sleep(float(os.environ.get("TYPIST_MS", "0")) / 1000)
        if event.text() == "!":
            self.setWindowTitle("Used")

    def paintEvent(self, _):
        with G.QPainter(self) as painter:
            painter.fillRect(self.rect(), G.QColor(0x203040))
            painter.fillRect(40, 100, 20, 10, G.QColor(0xFF00FF))


app = W.QApplication(["marks"])
sheet = Sheet(windowTitle=os.environ.get("PROBE_TITLE", "Marks"))
sheet.show()
if "MARKS_TWIN" in os.environ:
    twin = Sheet(windowTitle=os.environ["MARKS_TWIN"])
    twin.show()
app.exec()
