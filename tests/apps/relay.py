"""Each key turns the window red, and then, in the way that it names, a shade of green that counts the keys.

As `relay.py busy`, it also has a timer and a child process that do nothing.
"""

import subprocess
import sys
import threading
import time

from PyQt6 import QtCore as C
from PyQt6 import QtGui as G
from PyQt6 import QtWidgets as W


class Sheet(W.QWidget):
    finished = C.pyqtSignal()
    colour = count = 0

    def keyPressEvent(self, event):
        self.colour = 0xFF0000
        self.repaint()
        match event.text():
            case "t":
                C.QTimer.singleShot(1, C.Qt.TimerType.PreciseTimer, self.finish)
            case "l":
                C.QTimer.singleShot(100, self.finish)
            case "f":
                self.finish()
            case "w":
                threading.Thread(target=self.work, args=(lambda: sum(range(500_000)),)).start()
            case "s":
                threading.Thread(target=self.work, args=(lambda: time.sleep(0.001),)).start()

    def work(self, job):
        job()
        self.finished.emit()

    def finish(self):
        self.count += 1
        self.colour = 0x00FF00 + self.count
        self.update()

    def paintEvent(self, _):
        with G.QPainter(self) as painter:
            painter.fillRect(self.rect(), G.QColor(self.colour))


app = W.QApplication(["relay"])
sheet = Sheet()
sheet.finished.connect(sheet.finish)
if sys.argv[1:]:
    ticker, child = C.QTimer(interval=170, timeout=lambda: None), subprocess.Popen(["sleep", "infinity"])
    ticker.start()
sheet.show()
app.exec()
