"""The probe in Qt Widgets: `qt.py PyQt5`, `PyQt6` or `PySide6`."""

import importlib
import sys

from probe import COLOURS, FRUIT, LATE_MS, ROWS, SWATCHES, TITLE, Staller, log

C, G, W = (importlib.import_module(f"{sys.argv[1]}.Qt{part}") for part in ("Core", "Gui", "Widgets"))
Qt = C.Qt
BUTTONS = {
    Qt.MouseButton.LeftButton: "left",
    Qt.MouseButton.RightButton: "right",
    Qt.MouseButton.MiddleButton: "middle",
    Qt.MouseButton.BackButton: "back",
    Qt.MouseButton.ForwardButton: "forward",
}
MODIFIERS = {
    Qt.KeyboardModifier.ControlModifier: "ctrl",
    Qt.KeyboardModifier.ShiftModifier: "shift",
    Qt.KeyboardModifier.AltModifier: "alt",
}


def held(event, last):
    return "+".join([name for flag, name in MODIFIERS.items() if event.modifiers() & flag] + [last])


class Pad(W.QLabel):
    def mousePressEvent(self, event):
        self.setFocus()
        log("press", held(event, BUTTONS[event.button()]))

    def mouseDoubleClickEvent(self, event):
        log("double")

    def mouseReleaseEvent(self, event):
        log("release", BUTTONS[event.button()])

    def wheelEvent(self, event):
        delta = event.angleDelta()
        log("scroll", "up" if delta.y() > 0 else "down" if delta.y() < 0 else "left" if delta.x() > 0 else "right")

    def enterEvent(self, event):
        log("hover")

    def keyPressEvent(self, event):
        if event.key() == Qt.Key.Key_K:
            log("key", held(event, "k"))

    def keyReleaseEvent(self, event):
        if event.key() == Qt.Key.Key_K:
            log("keyup")


class Source(W.QLabel):
    def mousePressEvent(self, event):
        self.start = event.pos()

    def mouseMoveEvent(self, event):
        if (event.pos() - self.start).manhattanLength() >= app.startDragDistance():
            drag, data = G.QDrag(self), C.QMimeData()
            data.setText("parcel")
            drag.setMimeData(data)
            drag.exec(Qt.DropAction.CopyAction)


class Target(W.QLabel):
    def dragEnterEvent(self, event):
        event.acceptProposedAction()

    def dropEvent(self, event):
        log("drop", event.mimeData().text())
        event.acceptProposedAction()


def button(name, action=None):
    widget = W.QPushButton(name)
    widget.clicked.connect(lambda: (log("click", name), action and action()))
    return widget


def named(widget, name):
    widget.setAccessibleName(name)
    return widget


def box(kind, *widgets):
    holder = W.QWidget()
    layout = kind(holder)
    layout.setContentsMargins(2, 2, 2, 2)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def press():
    SWATCHES.append(SWATCHES.pop(0))
    palette = swatch.palette()
    palette.setColor(G.QPalette.ColorRole.Window, G.QColor(SWATCHES[-1]))
    swatch.setPalette(palette)


def dialog(title, modal):
    question = W.QDialog(window)
    question.setWindowTitle(title)
    W.QVBoxLayout(question).addWidget(button("Accept", question.close))
    question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    question.setModal(modal)
    question.show()


def replace():
    old = slot.layout().takeAt(0).widget()
    old.destroyed.connect(lambda: C.QTimer.singleShot(0, lambda: slot.layout().addWidget(button("Heir"))))
    old.deleteLater()


def popover():
    popup = W.QFrame(window, Qt.WindowType.Popup)
    W.QVBoxLayout(popup).addWidget(button("Inside", popup.close))
    popup.move(opener.mapToGlobal(opener.rect().bottomLeft()))
    popup.show()


def cover():
    lid = button("Lid")
    lid.setParent(beneath.parentWidget())
    lid.setGeometry(beneath.geometry())
    lid.show()


def report():
    log("report", {"Name": name.text(), "Secret": secret.text(), "Notes": notes.toPlainText()})


def add_item(menu, label):
    menu.addAction(label).triggered.connect(lambda: log("menu", label))


app = W.QApplication(["probe"])
window = W.QMainWindow()
window.setWindowTitle(TITLE)
file_menu = window.menuBar().addMenu("&File")
add_item(file_menu, "New")
recent = file_menu.addMenu("Recent")
add_item(recent, "Alpha")
add_item(recent, "Beta")

status, swatch = W.QLabel("Waiting"), W.QLabel("Swatch")
swatch.setAutoFillBackground(True)
press()
disabled, opener, beneath = button("Disabled"), button("Popover", popover), button("Beneath")
disabled.setEnabled(False)
slot = box(W.QHBoxLayout, button("Doomed"))
spinner = W.QProgressBar(maximum=0, visible=False)
agree = W.QCheckBox("Agree")
agree.toggled.connect(lambda on: log("check", on))
name, secret, notes = named(W.QLineEdit(), "Name"), named(W.QLineEdit(), "Secret"), named(W.QPlainTextEdit(), "Notes")
secret.setEchoMode(W.QLineEdit.EchoMode.Password)
staller = Staller()
notes.textChanged.connect(lambda: staller.typed(notes.document().characterCount() - 1))
colour, fruit = W.QComboBox(), named(W.QListWidget(), "Fruit")
colour.addItems(COLOURS)
colour.currentTextChanged.connect(lambda text: log("colour", text))
colour_label = W.QLabel("Colour")
colour_label.setBuddy(colour)
fruit.addItems(FRUIT)
fruit.itemSelectionChanged.connect(lambda: log("fruit", fruit.currentItem().text()))
volume = named(W.QSlider(Qt.Orientation.Horizontal, maximum=100, value=20), "Volume")
volume.valueChanged.connect(lambda value: log("volume", value))
rows = W.QScrollArea(widgetResizable=True)
rows.setWidget(box(W.QVBoxLayout, *map(button, ROWS)))
pad, source, target = Pad("Pad"), Source("Source"), Target("Target", acceptDrops=True)
for area in (pad, source, target, swatch):
    area.setMinimumHeight(50)
    area.setFrameShape(W.QFrame.Shape.Box)
late = W.QLabel("Late")
late.mousePressEvent = lambda _: C.QTimer.singleShot(LATE_MS, lambda: status.setText("Arrived"))

lines = [
    [button("Press", press), disabled, button("Twin"), button("Twin"), button("Report", report), opener],
    [button("Dialog", lambda: dialog("Question", True)), button("Tool", lambda: dialog("Toolbox", False))],
    [button("Replace", replace), slot, button("Cover", cover), beneath, button("Stall", staller.arm)],
    [button("Spin", spinner.show), late, status, spinner],
    [agree, name, secret, colour_label, colour, volume],
    [pad, source, target, swatch],
    [notes, fruit, rows],
]
window.setCentralWidget(box(W.QVBoxLayout, *(box(W.QHBoxLayout, *line) for line in lines)))
window.show()
app.exec()
