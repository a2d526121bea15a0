"""`cells.py BINDING ROWS`: two Qt tables. The first has text and a button in each of its first rows."""

import importlib
import sys

from probe import log

C, W = (importlib.import_module(f"{sys.argv[1]}.Qt{part}") for part in ("Core", "Widgets"))
app, rows = W.QApplication(["cells"]), int(sys.argv[2])
window, table, other = W.QSplitter(), W.QTableWidget(rows, 3), W.QListWidget()
for row in range(rows):
    table.setItem(row, 0, W.QTableWidgetItem(f"Town {row}"))
for row in range(3):
    button = W.QPushButton(f"Remove {row}")
    button.clicked.connect(lambda *_, row=row: log("click", row))
    table.setCellWidget(row, 2, button)
table.setAccessibleName("Towns")
table.itemChanged.connect(lambda item: log("edit", item.text()))
table.itemSelectionChanged.connect(lambda: log("row", table.currentRow()))
other.addItems(["Aside"])
other.setCurrentRow(0)
window.addWidget(table)
window.addWidget(other)
window.show()
app.exec()
