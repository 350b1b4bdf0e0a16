#!/bin/sh
# Trains the nine-microphone CNN/LSTM of docs/papers.md: recipes/cnn-lstm-square.sh SPEECH VALIDATION_SPEECH OUT
#
# The second limit trains the first run on. The speech is that of the default model's recipe.
set -eu

for limit in --minutes=9 --frames=2200000; do
    hearward train --arch cnn-lstm --array "$(dirname "$0")/cnn-lstm-square.json" --half-circle \
        --speech "$1" --valid-speech "$2" "$limit" --seed 0 --out "$3"
done
