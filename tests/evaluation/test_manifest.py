import json

import numpy as np
import pytest

from hearward import HearwardError
from hearward.evaluation import read_manifest


def test_a_subset_takes_positions_and_channels_in_its_order(write_manifest):
    path = write_manifest([30])
    whole, part = read_manifest(path), read_manifest(path.parent, "0,3,1")
    assert np.array_equal(part.array.positions_m, whole.array.positions_m[[0, 3, 1]])
    assert np.array_equal(part.items[0].audio(), whole.items[0].audio()[:, [0, 3, 1]])


def test_a_span_is_cut_and_resampled(write_manifest):
    path = write_manifest([30], kind="recordings", rate=48000, start_s=0.5, end_s=1.5)
    assert read_manifest(path).items[0].audio().shape == (16000, 4)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_typed_on_windows(encoding, write_manifest):
    path = write_manifest([30])
    items = [{"file": ".\\0.wav", "azimuth_deg": -90, "distance_m": "2", "room": 101}]
    path.write_text(json.dumps({"kind": "rirs", "mics": "ring:4:32mm", "items": items}), encoding)
    (item,) = read_manifest(path).items
    assert (item.directions.round(9).tolist(), item.distance_m, item.room) == ([[0, -1, 0]], 2, "101")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file": "gone.wav"}, "gone.wav, which does not exist"),
        ({"file": "manifest.json"}, "cannot be read as audio"),
        ({"azimuth_deg": [1, 2]}, "exactly one azimuth"),
        ({"azimuth_deg": "left"}, "items.0.azimuth_deg"),
        ({"azimuth_deg": float("nan")}, "finite"),
        ({"elevation_deg": [1, 2]}, "one value for each azimuth"),
        ({"elevation_deg": 120}, "-90 to 90"),
        ({"start_s": 5}, "no sound from 5 s on"),
        ({"start_s": 2, "end_s": 1}, "after start_s"),
    ],
)
def test_a_bad_item_is_named(change, message, write_manifest):
    with pytest.raises(HearwardError, match=message):
        read_manifest(write_manifest([30], **change)).items[0].audio()


def test_channels_that_do_not_fit_are_named(write_manifest):
    path = write_manifest([30], gains=np.array([1, 1, 0, 1]))
    with pytest.raises(HearwardError, match=r"Channel 2 of .* is silent"):
        read_manifest(path).items[0].audio()
    with pytest.raises(HearwardError, match="there is no 4"):
        read_manifest(path, (0, 4))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"mics": "ring:6:40mm"}))
    with pytest.raises(HearwardError, match="has 4 channels"):
        read_manifest(path).items[0].audio()
