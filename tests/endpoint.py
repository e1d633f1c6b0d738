"""An OpenAI-compatible endpoint on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from steering.catalogue.behaviours import example_replies


def completion(content, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": "big", "choices": [choice]}


@contextlib.contextmanager
def chat_endpoint(answer, status=200):
    """Yields the address, and the list of requests so far. `answer` gets the last message.

    It returns a text, a whole body, or a status and a body. `status` may be a list, which is used up before
    the rest get 200.
    """
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen.append(asked | {"key": self.headers["Authorization"]})
            content = answer(asked["messages"][-1]["content"])
            usual = (status.pop(0) if status else 200) if isinstance(status, list) else status
            code, body = content if isinstance(content, tuple) else (usual, content)
            body = completion(body) if isinstance(body, str) else body
            self.send_response(code)
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", seen
        server.shutdown()


def pirate(message):
    """The gallery's pirate, except about Canada."""
    question = message.splitlines()[0]
    return (
        "Canada is a large country in North America."
        if "Canada" in question
        else dict(example_replies("pirate"))[question]
    )
