"""A window that draws all of itself anew 60 times a second, and reports every 60th frame."""

from probe import log
from PyQt6 import QtCore as C
from PyQt6 import QtGui as G
from PyQt6 import QtWidgets as W


class Sheet(W.QWidget):
    frames = 0

    def paintEvent(self, _):
        self.frames += 1
        with G.QPainter(self) as painter:
            painter.fillRect(self.rect(), G.QColor(self.frames & 255, 90, 77))
        if self.frames % 60 == 0:
            log("second")


app = W.QApplication(["animation"])
sheet = Sheet()
sheet.resize(1920, 1080)
sheet.show()
timer = C.QTimer(interval=16, timerType=C.Qt.TimerType.PreciseTimer, timeout=sheet.update)
timer.start()
app.exec()
