"""A window that takes only keys, and reports each. A key takes it TYPIST_MS, and changes its colour."""

import os
import time

from probe import log
from PyQt6 import QtCore as C
from PyQt6 import QtGui as G
from PyQt6 import QtWidgets as W

SLOWNESS = float(os.environ.get("TYPIST_MS", "2")) / 1000


class Sheet(W.QWidget):
    keys = 0

    def keyPressEvent(self, event):
        if event.key() == C.Qt.Key.Key_Return:
            log("return", self.keys)
        elif event.text():
            log("key", event.text())
            self.keys += 1
            self.update(self.rect() if os.environ.get("TYPIST_ALL") else C.QRect(0, 0, 200, 200))
            time.sleep(SLOWNESS)

    def paintEvent(self, event):
        with G.QPainter(self) as painter:
            painter.fillRect(event.rect(), G.QColor(self.keys >> 8 & 255, self.keys & 255, 77))


app = W.QApplication(["typist"])
sheet = Sheet()
sheet.show()
app.exec()
