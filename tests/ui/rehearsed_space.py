"""Run `app.py` in the working folder under the real `spaces` package, on a machine with no GPU.

Its emulated CUDA at start-up, its pruning of weight files, its forked workers and its pickling are all real. Two things
stand in: the scheduler, on loopback, and the GPU, which gives the packed tensors back on the CPU. While a file named
`no-quota` exists, the scheduler refuses, and `keep-one-waiting` holds the next call until `one-waits` is deleted. Each
call's declared seconds are noted in `calls`, and each new worker in `workers`.
"""

import importlib.abc
import json
import os
import queue
import runpy
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlparse

# Each is lent to one call at a time.
FREE_GPUS = queue.LifoQueue()
for index in range(4):
    FREE_GPUS.put(index)


class SchedulerServer(ThreadingHTTPServer):
    request_queue_size = 128


class Scheduler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked, status = urlparse(self.path), 200
        answer = {}
        if asked.path == "/release":
            FREE_GPUS.put(int(*parse_qs(asked.query)["allowToken"]))
        if asked.path == "/schedule" and Path("keep-one-waiting").exists():
            Path("keep-one-waiting").rename("one-waits")
            while Path("one-waits").exists():
                time.sleep(0.05)
        if asked.path == "/schedule" and Path("no-quota").exists():
            status, answer = 429, {"left": 0, "wait": 3600}
        elif asked.path == "/schedule":
            with Path("calls").open("a") as log:
                print(*parse_qs(asked.query)["durationSeconds"], file=log)
            gpu = FREE_GPUS.get()
            answer = {"idle": True, "nvidiaIndex": gpu, "nvidiaUUID": f"GPU-{gpu}", "allowToken": str(gpu)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


def replace_the_gpu():
    from spaces import reloading
    from spaces.zero import config, torch
    from spaces.zero.torch import patching

    packed = []

    def pack_tensors(originals, fakes, *_, **__):
        packed.extend((fakes[original], original.clone()) for original in originals)
        return SimpleNamespace(total_size=0)

    def move(**_):
        with Path("workers").open("a") as log:
            print(os.getpid(), file=log)
        for fakes, original in packed:
            for fake in fakes:
                fake.data = original

    patching.pack_tensors, torch.move, torch.init = pack_tensors, move, lambda uuid: None
    # It would listen on every address of this machine.
    reloading.start_reload_server = lambda **_: None
    config.get_config()["duration_factor"] = 1.5


class AfterSpaces(importlib.abc.MetaPathFinder):
    """The app must be the first to import `spaces`, as it is on the Hub."""

    def find_spec(self, name, path, target=None):
        if name == "spaces.zero.torch.static":  # It reads these, which a build of torch for the CPU lacks.
            sys.modules["torch"].version.cuda = "12.8"
            vars(sys.modules["torch._C"]).setdefault("_cuda_init", None)
            sys.modules["torch.cuda"]._is_in_bad_fork = bool
        if name == "steering.ui.zero_gpu":
            sys.modules["torch"].version.cuda = None
            assert "spaces" in sys.modules
            replace_the_gpu()


if __name__ == "__main__":
    scheduler = SchedulerServer(("127.0.0.1", 0), Scheduler)
    threading.Thread(target=scheduler.serve_forever, daemon=True).start()
    os.environ |= {"SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{scheduler.server_port}"}
    os.environ |= {"SYSTEM": "spaces", "SPACE_ID": "me/lab"}
    os.environ["ZEROGPU_OFFLOAD_DIR"] = str(Path("offload").resolve())
    # Only a test's own models may be deleted.
    os.environ["ZEROGPU_MMAP_AUTOPRUNE_PATTERN"] = str(Path("models").resolve() / "*" / "*")
    sys.meta_path.insert(0, AfterSpaces())
    sys.path[0] = str(Path.cwd())
    runpy.run_path("app.py", run_name="__main__")
