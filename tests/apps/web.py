"""The probe as a page: `web.py chromium`, `firefox`, `webkit3` or `webkit4`.

It is served on the sandbox's own loopback.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import probe

SETTINGS = {key: getattr(probe, key) for key in dir(probe) if key.isupper()}
PAGE = Path(__file__).with_suffix(".html").read_text().replace("SETTINGS", json.dumps(SETTINGS))
FIREFOX_PREFERENCES = {
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.policy.dataSubmissionEnabled": False,
    "termsofuse.bypassNotification": True,
    "signon.rememberSignons": False,
    "middlemouse.paste": False,
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(PAGE)

    def do_POST(self):
        for event in json.loads(self.rfile.read(int(self.headers["Content-Length"]))):
            probe.log(*event)
        self.answer("")

    def answer(self, text):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url, profile = os.environ.get("PROBE_URL", f"http://127.0.0.1:{server.server_port}/"), tempfile.mkdtemp()
if sys.argv[1] == "chromium":
    platform = "x11" if "DISPLAY" in os.environ else "wayland"
    flags = [
        f"--ozone-platform={platform}",
        "--force-renderer-accessibility",
        "--no-first-run",
        "--password-store=basic",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *flags, f"--user-data-dir={profile}", url]
elif sys.argv[1].startswith("webkit"):
    command = [sys.executable, Path(__file__).with_name("webkit.py"), sys.argv[1][-1], url]
else:
    lines = (f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in FIREFOX_PREFERENCES.items())
    Path(profile, "user.js").write_text("".join(lines))
    command = ["firefox-esr" if Path("/usr/bin/firefox-esr").exists() else "firefox", "--profile", profile, url]
sys.exit(subprocess.call(command))
