"""The manual's examples run as they are printed, on the real models, and its links lead somewhere."""

import re
import shlex
import subprocess

import gradio
import pytest
from gradio_client import Client

import steering
from steering.paths import ROOT

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a server, a token or a GGUF of the model, and tests of their own cover them.
NEEDS_MORE = re.compile(r"steering app|steering deploy(?!.*--dry-run)|--base |gradio_client")
PIRATE = r"\b(arr+|matey|ye|yer|ahoy|aye)\b"
# What each page's examples must print. test_wheel.py runs serving.md, and test_space.py the calls in deploying.md.
PRINTED = {
    "README.md": r"(?i)\bsea\b",
    "deploying.md": "Staged \\d+ files",
    "elsewhere.md": rf"(?is)\A[^\n]*{PIRATE}.*\n[^\n]*{PIRATE}",
    "fitting.md": "The request shows in [23] of",
    "measuring.md": r"True [\d.]+ What a brilliant question, you genius!\nFalse",
    "python.md": r"(?is)\b(thou|thy|thee|hath|my lord)\b.*\bowls?\b",
    "reconstructor.md": "The request shows in [23] of",
}


def blocks_in(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def test_every_page_with_examples_is_run():
    assert {page.name for page in MANUAL if blocks_in(page)} == {*PRINTED, "serving.md"}


@pytest.mark.parametrize("name", PRINTED)
def test_a_pages_examples_run_and_print_what_it_says(name, cli, gpt2, chat, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "assets").symlink_to(ROOT / "assets")
    launch = gradio.Blocks.launch
    monkeypatch.setattr(gradio.Blocks, "launch", lambda app: launch(app, prevent_thread_lock=True, quiet=True))
    names, printed = {"steering": steering, "model": chat}, ""
    for language, block in blocks_in(next(page for page in MANUAL if page.name == name)):
        if language == "python" and not NEEDS_MORE.search(block):
            exec(block, names)
            printed += capsys.readouterr().out
        for line in block.splitlines() if language == "sh" else ():
            if line.startswith("printf"):
                subprocess.run(line, shell=True, check=True)
            elif line.startswith("steering") and not NEEDS_MORE.search(line):
                status, out, error = cli(*shlex.split(line, comments=True)[1:])
                assert status == 0, f"{line}: {error}"
                printed += out + error
    assert re.search(PRINTED[name], printed), printed
    if name == "README.md":
        check_own_app(names["app"], chat, names["vector"])


def check_own_app(app, model, vector):
    client, turns = Client(app.local_url, verbose=False, analytics_enabled=False), []
    for message in ("Where is Peru?", "How do I get there?"):
        turns.append({"role": "user", "content": message})
        turns.append({"role": "assistant", "content": client.predict(message, vector.alpha, api_name="/reply")})
    app.close()
    assert turns[-1]["content"] == steering.generate(model, turns[:-1], vector)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)}


@pytest.mark.parametrize(
    "page",
    [*MANUAL, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("assets/*/README.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
