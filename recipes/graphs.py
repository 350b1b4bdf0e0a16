"""Writes the shipped `steered` models' graphs from their weights. Run it when the network's code changes."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from hearward.methods.model import ANY_SOUND_MODEL, DEFAULT_MODEL, GRAPH_FILE, LITE_FILE, Description
from hearward.training.steered.model import load_network, save_model

for folder in DEFAULT_MODEL, ANY_SOUND_MODEL:
    with TemporaryDirectory() as scratch:
        save_model(load_network(folder), Path(scratch), Description.read(folder))
        for name in GRAPH_FILE, LITE_FILE:
            shutil.copyfile(Path(scratch, name), folder / name)
