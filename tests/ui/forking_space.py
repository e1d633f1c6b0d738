"""Run `app.py` in the working folder as ZeroGPU would: each GPU call in a fork, with everything pickled.

The real `spaces` is imported, and its decorator, which does nothing off ZeroGPU, is replaced. While a file named
`no-quota` exists, calls fail as they do for a visitor with no GPU time left. Each fork is noted in `forks`.
"""

import multiprocessing
import os
import pickle
import runpy
import sys
from pathlib import Path

import gradio as gr
import spaces


def forking(duration):
    def decorate(function):
        def work(pickled, pipe, parents_end):
            parents_end.close()  # Or a worker whose server is killed would wait to send for ever.
            for item in function(*pickle.loads(pickled)):
                pipe.send(item)
            pipe.send(None)

        def call(*arguments):
            assert 0 < duration(*arguments) <= 120
            if Path("no-quota").exists():
                raise gr.Error("You have exceeded your GPU quota.")
            with Path("forks").open("a") as log:
                print(arguments[0].__name__, file=log)
            ours, theirs = multiprocessing.Pipe(duplex=False)
            pickled = pickle.dumps(arguments)
            worker = multiprocessing.get_context("fork").Process(target=work, args=(pickled, theirs, ours))
            worker.start()
            theirs.close()
            try:
                yield from iter(ours.recv, None)
            finally:
                worker.kill()
                worker.join()

        return call

    return decorate


if __name__ == "__main__":
    spaces.GPU = forking
    os.environ["SPACES_ZERO_GPU"] = "true"
    sys.path[0] = str(Path.cwd())
    runpy.run_path("app.py", run_name="__main__")
