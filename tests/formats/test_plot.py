import numpy as np
import pytest
from matplotlib.image import imread

from hearward import Frame, HearwardError, Talker, load_array
from hearward.formats.plot import Plot


@pytest.mark.parametrize(("array", "count"), [("ring:4:40mm", 125), ("line:2:40mm", 0)])
def test_a_picture_is_written_whatever_the_title(array, count, frames, tmp_path):
    plot = Plot(load_array(array))
    plot.write(frames[:count])
    plot.save(tmp_path / "plot.png", r"$\not_maths{$")
    assert imread(tmp_path / "plot.png").std() > 0
    with pytest.raises(HearwardError, match="png"):
        plot.save(tmp_path / "plot.csv")


def test_a_long_stream_is_thinned_but_keeps_a_brief_talker():
    plot, steady, brief = Plot(load_array("ring:4:40mm")), Talker(10, None, 1, 1), Talker(200, None, 1, 2)
    plot.write(
        [Frame(step / 100, (steady, brief) if step == 777 else (steady,), None) for step in range(1, 50_000)]
    )
    points = plot.figure().axes[1].collections[0].get_offsets()
    assert 500 < len(points) < 1100
    assert np.isclose(points, [7.77, 200]).all(1).any()
    assert points[:, 0].max() > 499
