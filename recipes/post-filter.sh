#!/bin/sh
# Makes the post-filter that ships: recipes/post-filter.sh SPEECH VALIDATION_SPEECH NOISE OUT
#
# The shipped one heard 218 minutes of 251 LibriSpeech readers, and the 19 minutes of noise that its CREDITS.md lists.
# It is the last snapshot, validated on 12 other readers. The run takes about 15 minutes of a core.
# The examples are located by the default model, so with other weights for that, a run gives a like network but not the
# same one. The shipped one's were located by the weights of release 0.1.0.
set -eu

hearward train --arch post-filter --speech "$1" --valid-speech "$2" --noise "$3" --steps 7500 --seed 0 --out "$4"
cp "$4/model.onnx" "$4/model.json" "$(dirname "$0")/../src/hearward/models/post-filter/"
