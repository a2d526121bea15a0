"""Emulates a mouse with umockdev. Prints the variables that lead to it, and moves it for each line that it reads."""

import os
import struct
import subprocess
import sys
import time
from pathlib import Path

NODE = "/dev/input/event0"
Path("mouse.umockdev").write_text(
    "P: /devices/virtual/input/input0/event0\nN: input/event0\nE: SUBSYSTEM=input\n"
    f"E: DEVNAME={NODE}\nE: MAJOR=13\nE: MINOR=64\nE: ID_INPUT=1\nE: ID_INPUT_MOUSE=1\nA: dev=13:64\n"
)


def bits(request, size, *numbers):
    return f"EVIOCG{request} {size} {sum(1 << n for n in numbers).to_bytes(size, 'little').hex()}"


answers = [f"@DEV {NODE}", "EVIOCGVERSION 0 01000100", "EVIOCGID 0 0600010001000100"]
answers += [f"EVIOCG{name} 5 {b'test'.ljust(255, bytes(1)).hex()}" for name in ("NAME", "PHYS", "UNIQ")]
answers += [bits("BIT(0)", 8, 0, 1, 2), bits("BIT(1)", 96, 272, 273), bits("BIT(2)", 8, 0, 1), bits("BIT(21)", 16)]
answers += [bits(request, 8) for request in ("BIT(3)", "BIT(4)", "BIT(5)", "BIT(17)", "BIT(18)", "PROP", "LED", "SW")]
Path("mouse.ioctl").write_text("\n".join([*answers, bits("KEY", 96), ""]).upper().replace(NODE.upper(), NODE))

# umockdev leaves udev's database alone, and libinput skips a device that is not in it.
# It also misreads relative paths in a process that has changed to the root folder.
source = b"int udev_device_get_is_initialized(void *device) { return 1; } int chdir(const char *path) { return 0; }"
subprocess.run(["cc", "-shared", "-o", "known.so", "-xc", "-"], input=source, check=True)

os.mkfifo("moves")
moves = os.open("moves", os.O_RDWR)
files = ["-d", "mouse.umockdev", "-i", f"{NODE}=mouse.ioctl", "-s", f"{NODE}=moves"]
bed = subprocess.Popen(
    ["umockdev-run", *files, "--", "sh", "-c", 'echo "$UMOCKDEV_DIR"; read _; exit 0'],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
    text=True,
)
root = Path(bed.stdout.readline().strip())

# The node is a pty, and libinput looks it up by that number.
number = (root / NODE[1:]).stat().st_rdev
(root / f"sys/dev/char/{os.major(number)}:{os.minor(number)}").symlink_to("13:64")
uevent = root / "sys/class/input/event0/uevent"
uevent.write_text(uevent.read_text().replace("=13", f"={os.major(number)}").replace("=64", f"={os.minor(number)}"))
print(f"UMOCKDEV_DIR={root} LD_PRELOAD={Path('known.so').resolve()}:libumockdev-preload.so.0", flush=True)

for _ in sys.stdin:
    now = divmod(time.monotonic_ns() // 1000, 10**6)
    events = struct.pack("qqHHi", *now, 2, 0, 5) + struct.pack("qqHHi", *now, 0, 0, 0)
    escaped = (b"^`" if byte == 94 else bytes([94, byte + 64] if byte <= 32 else [byte]) for byte in events)
    os.write(moves, b"r 0 " + b"".join(escaped) + b"\n")
os.close(moves)
bed.communicate()
