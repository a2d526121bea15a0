"""One button, which renames itself and its window. With an argument, it presses itself once drawn, and quits."""

import os
import sys

from PyQt6 import QtCore as C
from PyQt6 import QtWidgets as W


class Button(W.QPushButton):
    def paintEvent(self, event):
        super().paintEvent(event)
        if sys.argv[1:]:
            C.QTimer.singleShot(0, self.click if self.text() == "Press" else lambda: os._exit(0))


app = W.QApplication(["small"])
button = Button("Press")
window = W.QMainWindow(windowTitle="Small")
window.setCentralWidget(button)
button.clicked.connect(lambda: (button.setText("Done"), window.setWindowTitle("Done")))
window.show()
app.exec()
