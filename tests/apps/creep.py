"""A bar that grows by two pixels for each line on the FIFO in CREEP_CONTROL, and reports each drawing."""

import os

from probe import log
from PyQt6 import QtCore as C
from PyQt6 import QtGui as G
from PyQt6 import QtWidgets as W


class Bar(W.QWidget):
    length = 0

    def grow(self):
        os.read(control, 1)
        self.length += 2
        self.repaint()
        # Long enough for the picture to count as at rest.
        C.QTimer.singleShot(50, lambda: log("drawn"))

    def paintEvent(self, _):
        with G.QPainter(self) as painter:
            painter.fillRect(self.rect(), G.QColor("white"))
            painter.fillRect(10, 10, self.length, 20, G.QColor(0xFF00FF))


app = W.QApplication(["creep"])
bar, control = Bar(), os.open(os.environ["CREEP_CONTROL"], os.O_RDWR)
notifier = C.QSocketNotifier(control, C.QSocketNotifier.Type.Read, activated=bar.grow)
bar.show()
app.exec()
