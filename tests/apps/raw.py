"""`raw.py TEXT FILE`: prints the text to its terminal, and saves the bytes that it then reads, up to a "q"."""

import os
import sys
import tty

tty.setraw(0)
os.write(1, sys.argv[1].encode() + b"ready\r\n")
read = b""
while not read.endswith(b"q"):
    read += os.read(0, 4096)
with open(sys.argv[2], "wb") as file:
    file.write(read[:-1])
