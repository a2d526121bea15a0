"""A window full of text, tables and icons (or, as `busy.py photo`, of a photograph's grain) for the benchmark.

Each line on the FIFO in BUSY_CONTROL, and each click on Press, goes to the next round. A line also
redraws everything. The swatch in the top left corner has the round's number in its colour, and
the left edge that of the last line.
"""

import os
import random
import sys
import textwrap
from pathlib import Path

from probe import log
from PyQt6 import QtCore as C
from PyQt6 import QtGui as G
from PyQt6 import QtWidgets as W

CODE = Path(textwrap.__file__).read_text().splitlines()
WORDS = sorted({word for line in CODE for word in line.split() if word.isalpha()})
SIZE = [int(side) for side in os.environ.get("BUSY_SIZE", "1920x1080").split("x")]
PHOTO = sys.argv[1:] == ["photo"]


def photograph(seed):
    """Soft shapes with a sensor's noise, which compresses about as a photograph does."""
    dice = random.Random(seed)

    def noise(width, height):
        return G.QImage(
            dice.randbytes(width * height * 3), width, height, width * 3, G.QImage.Format.Format_RGB888
        ).copy()

    image = G.QImage(*SIZE, G.QImage.Format.Format_RGB32)
    with G.QPainter(image) as painter:
        painter.setRenderHint(G.QPainter.RenderHint.SmoothPixmapTransform)
        for width, height, opacity in ((16, 9, 1), (160, 90, 0.2), (*SIZE, 0.03)):
            painter.setOpacity(opacity)
            painter.drawImage(image.rect(), noise(width, height))
    return G.QPixmap.fromImage(image)


class Swatch(W.QWidget):
    round = 0

    def paintEvent(self, _):
        with G.QPainter(self) as painter:
            painter.fillRect(self.rect(), G.QColor(self.round >> 8, self.round & 255, 77))


def next_round():
    swatch.round += 1
    swatch.update()


def redraw():
    edge.round = swatch.round
    dice = random.Random(swatch.round)
    if PHOTO:
        picture.setPixmap(photograph(swatch.round))
        return
    start = dice.randrange(len(CODE) - 100)
    editor.setPlainText("\n".join(CODE[start : start + 100]))
    for row in range(table.rowCount()):
        for column in range(table.columnCount()):
            text = f"{dice.uniform(0, 99999):,.2f}" if column else dice.choice(WORDS)
            table.setItem(row, column, W.QTableWidgetItem(text))
    files.clear()
    icons = [icon for icon in W.QStyle.StandardPixmap if icon.name.startswith(("SP_Dir", "SP_File", "SP_Drive"))]
    for _ in range(50):
        W.QListWidgetItem(app.style().standardIcon(dice.choice(icons)), " ".join(dice.sample(WORDS, 3)), files)


def ordered():
    os.read(control, 1)
    next_round()
    redraw()
    window.repaint()
    app.sync()
    C.QTimer.singleShot(0, lambda: log("drawn", swatch.round))


app = W.QApplication(["busy"])
window, swatch, button = W.QWidget(windowTitle="Busy"), Swatch(), W.QPushButton("Press")
swatch.setFixedSize(100, 40)
edge = Swatch()
edge.setFixedWidth(8)
button.setMinimumHeight(40)
button.clicked.connect(next_round)
editor, table, files = W.QPlainTextEdit(), W.QTableWidget(45, 8), W.QListWidget()
picture = W.QLabel(scaledContents=False, minimumWidth=1, minimumHeight=1)
table.verticalHeader().setDefaultSectionSize(22)
top, body, layout = W.QHBoxLayout(), W.QHBoxLayout(), W.QVBoxLayout(window)
top.addWidget(swatch)
top.addWidget(button)
body.addWidget(edge)
for widget, share in [(picture, 1)] if PHOTO else [(files, 2), (editor, 4), (table, 5)]:
    body.addWidget(widget, share)
layout.setContentsMargins(0, 0, 0, 0)
layout.addLayout(top)
layout.addLayout(body)
control = os.open(os.environ["BUSY_CONTROL"], os.O_RDWR)
notifier = C.QSocketNotifier(control, C.QSocketNotifier.Type.Read, activated=ordered)
redraw()
window.resize(*SIZE)
window.show()
C.QTimer.singleShot(0, lambda: log("started"))
app.exec()
