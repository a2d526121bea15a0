"""`pages.py FILE`: a small web site on a free port of the loopback, whose number it writes to the file."""

import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FORM = """<title>Form</title><h1>Sign up</h1>
<form action=/thanks><label>Name <input name=name></label>
<label><input type=checkbox name=agree> Agree</label> <button>Send</button></form>
<p><a href=/second>Second</a> <a href=/second target=_blank>Elsewhere</a>
<p><button onclick="said.textContent = 'told ' + prompt('Who?')">Ask</button> <output id=said></output>
<p><iframe src=/field?Near height=60></iframe> <iframe id=far height=60></iframe><div id=host></div>
<div style="position: absolute; left: 0; top: 2900px; width: 100px; height: 100px; background: #0f0"></div>
<script>
// Another site, and so another process.
far.src = `http://127.0.0.1:${location.port}/field?Far`;
const field = Object.assign(document.createElement("input"), {ariaLabel: "Shadow"}), filled = [];
field.onchange = () => filled.push(field.value);
host.attachShadow({mode: "closed"}).append(field);
onmessage = event => filled.push(event.data);
console.log("ready", {a: 1}, [2]);
</script>"""


FIELDS = """<label>Count <input id=count type=number value=1></label> <label>Date <input id=date type=date></label>
<div id=editor contenteditable aria-label=Editor><p>one <b>two</b> <a href=/>three</a></p><p>four</p></div>"""


def rows(count):
    """Each row is five elements."""
    cells = "".join(f"<tr><td>Item {n}<td>{n * 7}<td><a href=#{n}>Open {n}</a>" for n in range(count))
    button = "<button onclick=\"said.textContent = 'Count ' + ++clicks\">Add</button> <span id=said></span>"
    return f"<title>Rows</title><script>clicks = 0</script>{button}<table>{cells}</table>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        pages = {
            "/": FORM,
            "/fields": FIELDS,
            "/second": "<title>Second</title><h1>The second page</h1>",
            "/thanks": f"<title>Thanks</title><h1>Got {query}</h1>",
            "/field": f"<input aria-label={query} onchange=\"parent.postMessage(value, '*')\">",
            "/greet": "<script>alert('Hello')</script><h1>Greeted</h1>",
            "/late": "<img src=/slow onerror=\"document.title = 'Loaded'\">",
            "/rows": rows(int(query)) if query.isdigit() else "",
            "/favicon.ico": "",
        }
        if path == "/slow":
            time.sleep(0.5)
        body = pages.get(path, "<title>Missing</title>").encode()
        self.send_response(200 if path in pages else 404)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
with open(sys.argv[1], "w") as file:
    print(server.server_port, file=file)
server.serve_forever()
