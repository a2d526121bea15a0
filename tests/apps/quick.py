"""The probe in Qt Quick. The app itself is quick.qml."""

import json
from pathlib import Path

import probe
from PyQt6.QtCore import QObject, pyqtSlot
from PyQt6.QtGui import QGuiApplication
from PyQt6.QtQml import QQmlApplicationEngine


class Bridge(QObject):
    staller = probe.Staller()

    @pyqtSlot(str)
    def log(self, event):
        probe.log(*json.loads(event))

    @pyqtSlot()
    def arm(self):
        self.staller.arm()

    @pyqtSlot(int)
    def typed(self, length):
        self.staller.typed(length)


app, engine, bridge = QGuiApplication(["probe"]), QQmlApplicationEngine(), Bridge()
engine.rootContext().setContextProperty("bridge", bridge)
engine.rootContext().setContextProperty("probe", {key: getattr(probe, key) for key in dir(probe) if key.isupper()})
engine.load(str(Path(__file__).with_suffix(".qml")))
app.exec()
