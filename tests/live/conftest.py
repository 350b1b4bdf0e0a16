import subprocess
import sys

import pytest

from hearward import demo


@pytest.fixture
def start(monkeypatch):
    """Start a Python program with pipes, and never leave it running."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    children = []

    def start(*words, **settings):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        children.append(subprocess.Popen([sys.executable, *map(str, words)], **pipes | settings))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.wait()


@pytest.fixture
def hearward(start):
    return lambda *words, **settings: start("-c", "from hearward.cli import main; main()", *words, **settings)


@pytest.fixture
def listen(hearward):
    return lambda *words, **settings: hearward("listen", "--array", demo.DESCRIPTION, *words, **settings)
