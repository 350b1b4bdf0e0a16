#!/bin/sh
# Makes the model behind `--sounds any`: recipes/any-sound.sh SPEECH VALIDATION_SPEECH NOISE OUT
#
# The shipped one heard the default model's speech and noise, which recipes/steered/README.md lists.
# It began as the weights of release 0.1.0, and made 2,385 updates of 4 mixes on one core. Its rate fell by the clock,
# so a run gives a like network but not the same one.
set -eu

hearward train --sounds any --start-from default --speech "$1" --valid-speech "$2" --noise "$3" --minutes 18 --seed 0 --out "$4"
for file in model.json model.onnx litert.npz weights.npz; do
  cp "$4/$file" "$(dirname "$0")/../src/hearward/models/any-sound/"
done
