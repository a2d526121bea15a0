"""A field that reports when the compositor has shown it."""

from probe import log
from PyQt6 import QtGui as G
from PyQt6 import QtTest as T
from PyQt6 import QtWidgets as W

app, field = W.QApplication(["newcomer"]), W.QLineEdit()
field.show()
T.QTest.qWaitForWindowExposed(field)
field.repaint()
G.QGuiApplication.sync()
log("shown")
app.exec()
