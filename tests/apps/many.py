"""`many.py N`: that many windows."""

import sys

from PyQt6 import QtWidgets as W

app = W.QApplication(["many"])
windows = [W.QLabel("Hello", windowTitle=f"Window number {n}") for n in range(int(sys.argv[1]))]
for window in windows:
    window.show()
app.exec()
