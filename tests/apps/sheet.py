"""`sheet.py ROWS`: a Qt table with both kinds of header."""

import sys

from PyQt6 import QtWidgets as W

app = W.QApplication(["sheet"])
table = W.QTableWidget(int(sys.argv[1]), 8)
table.setHorizontalHeaderLabels([f"H{column}" for column in range(8)])
for row in range(table.rowCount()):
    for column in range(8):
        table.setItem(row, column, W.QTableWidgetItem(f"r{row}c{column}"))
table.show()
app.exec()
