"""Tk publishes no controls: a red square turns green when it is clicked, over a field and a menu that is blue."""

import tkinter

from probe import log

root = tkinter.Tk()
root.title("Tk")
square, field = tkinter.Frame(width=100, height=100, bg="#ff0000"), tkinter.Entry()
menu = tkinter.Menu(tearoff=False, bg="#0000ff", activebackground="#0000ff")
menu.add_command(label="Item", command=lambda: log("menu", "Item"))
square.bind("<Button-1>", lambda _: (square.config(bg="#00ff00"), field.focus()))
square.bind("<Button-3>", lambda event: menu.tk_popup(event.x_root + 20, event.y_root + 20))
field.bind("<Return>", lambda _: log("text", field.get()))
square.pack()
field.pack()
root.mainloop()
