"""`branches.py BINDING`: a Qt tree with two columns."""

import importlib
import sys

from probe import log

W = importlib.import_module(f"{sys.argv[1]}.QtWidgets")
app, tree = W.QApplication(["branches"]), W.QTreeWidget()
tree.setColumnCount(2)
for row in range(80):
    W.QTreeWidgetItem(tree, [f"Branch {row}", ""])
tree.itemClicked.connect(lambda item, column: log("click", item.text(0)))
tree.show()
app.exec()
