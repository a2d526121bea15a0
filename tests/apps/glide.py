"""A Qt Quick list that shows in its title how far it has scrolled. With an argument, the app has a child process."""

import subprocess
import sys

from PyQt6.QtGui import QGuiApplication
from PyQt6.QtQml import QQmlApplicationEngine

child = sys.argv[1:] and subprocess.Popen(["cat"], stdin=subprocess.PIPE)
app, engine = QGuiApplication(["glide"]), QQmlApplicationEngine()
engine.loadData(b"""import QtQuick
Window {
    visible: true
    title: Math.round(list.contentY)
    ListView { id: list; anchors.fill: parent; model: 5000; delegate: Text { height: 20; text: index } }
}""")
app.exec()
