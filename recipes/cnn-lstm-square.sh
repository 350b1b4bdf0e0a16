#!/bin/sh
# Trains the nine-microphone CNN/LSTM of docs/papers.md: recipes/cnn-lstm-square.sh SPEECH VALIDATION_SPEECH OUT
#
# The speech is that of the default model's recipe.
set -eu

hearward train --arch cnn-lstm --array "$(dirname "$0")/cnn-lstm-square.json" --half-circle \
    --speech "$1" --valid-speech "$2" --frames 3000000 --seed 0 --out "$3"
