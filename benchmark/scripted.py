"""A scripted model, which shows how fast the loop is and nothing about how good tests are."""

import contextlib
import json
import os
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from crates import WORK, commit

MODEL = ["--model", "openai:scripted", "--no-fallback"]


@contextlib.contextmanager
def serving(reply, delay=0):
    """Serves reply(function id, times asked before) on loopback. Yields the environment that points there."""
    asked = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            content = request["messages"][-1]["content"]
            prompt = content if isinstance(content, str) else "\n".join(part["text"] for part in content)
            function = re.findall(r"^Function: (.*)$", prompt, re.M)[-1]
            asked[function] = asked.get(function, -1) + 1
            time.sleep(delay)
            message = {"content": f"```rust\n{reply(function, asked[function])}\n```"}
            body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {**os.environ, "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1", "OPENAI_API_KEY": "none"}
        server.shutdown()


def generated_crate(functions):
    """A crate of small functions, 31 to a module."""
    crate = WORK / f"generated-{functions}"
    shutil.rmtree(crate, ignore_errors=True)
    (crate / "src").mkdir(parents=True)
    (crate / "Cargo.toml").write_text('[package]\nname = "generated"\nversion = "0.1.0"\nedition = "2021"\n')
    (crate / ".gitignore").write_text("/target\n")
    starts = range(0, functions, 31)
    (crate / "src/lib.rs").write_text("".join(f"pub mod m{start};\n" for start in starts))
    body = "pub fn f{0}(x: i64) -> i64 {{\n    if x < 0 {{\n        return -x;\n    }}\n    x * 2 + {0}\n}}\n"
    for start in starts:
        numbers = range(start, min(start + 31, functions))
        (crate / f"src/m{start}.rs").write_text("\n".join(map(body.format, numbers)))
    commit(crate)
    return crate


def generated_reply(function, times_asked):
    """Right, except that a third of the first replies call a function that does not exist."""
    number = int(function.rsplit("::f", 1)[1])
    name = "missing" if number % 3 == 0 and times_asked == 0 else f"f{number}"
    checks = "".join(f"assert_eq!({name}({x}), {y});" for x, y in [(-4, 4), (0, number), (5, 10 + number)])
    return f"#[test] fn t() {{ {checks} }}"
