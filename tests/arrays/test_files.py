import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearward import HearwardError, load_array
from hearward.arrays.files import parse_geometry

EXPECTED_M = [[-0.032, 0, 0], [0, -0.0325, 0], [0.032, 0.01, 0]]
ODAS = """# A comment
raw: { fS = 16000; nChannels = 6; interface: { type = "soundcard"; } }
mapping: { map: (4, 2, 0, 3); }
general: { mics = ( { mu = (-0.032, +0.000, +0.000); }, { mu = (0.0, -0.0325, 0.0) },
  # { mu = (9.0, 9.0, 9.0); },
  { mu = (0.5, 0.5, 0.0) }, { mu = (+0.032, +0.01, 0.0); } ); samplerate: { mu = 16000; } };
"""
FILES = {
    "plain.json": '{"positions_m": [[-0.032, 0, 0], [0, -0.0325, 0], [0.032, 0.01, 0]]}',
    "bare.json": "\ufeff[[-0.032, 0], [0, -0.0325], [0.032, 0.01]]",
    "mm.json": '{"Positions_mm": [[-32, 0], [0, -32.5], [32, 10]]}',
    "named.json": '{"unit": "cm", "mics": [{"x": -3.2, "y": 0}, {"y": -3.25, "x": 0}, {"x": 3.2, "y": 1}]}',
    "clean.csv": "x,y,z\n-0.032,0,0\n0,-0.0325,0\n0.032,0.01,0\n",
    "german.csv": "\ufeffArray 2 (42 mm);;\r\n;;\r\nMic;X;Y\r\n"
    "1;-0,032;0\r\n;;\r\n2;0;-0,0325\r\n3;0,032;0,01\r\n",
    "quoted.csv": 'Y (mm),X (mm),gain\n0,-32,1\n"-32,5",0,1\n10,32,1\nTotal,0,3\n',
    "title.csv": "Positions in cm\nx,y,z\n\u22123.2,0,\n0,-3.25,\n3.2,1,\n",
    "units-row.csv": "x,y\nmm,mm\n-32,0\n0,-32.5\n32,10\n",
    "unit-column.csv": "x,y,unit\n-32,0,mm\n0,-3.25,cm\n0.032,0.01,m\n",
    "unit-cells.csv": "x,y\n-32 mm,0\n0,-3.25cm\n0.032 m,10 mm\n",
    "sorted.csv": "channel,x,y\n2,0.032,0.01\n0,-0.032,0\n1,0,-0.0325\n",
    "savetxt.txt": "# x_mm y_mm\n-3.2e+01 0.0e+00\n# 5 5\n0 -3.25e1 # middle\n32\t 10\n",
    "spaced.txt": "x (mm)  y (mm)\n-32  0\n0  -32,5\n32  10\n",
    "counted.txt": "My 3 mics, 2024\n1 -0.032 0 0\n2 0 -0.0325 0\n3 0.032 0.01 0\n",
    "labelled.tsv": "left\t-0,032\t0\nmiddle\t0\t-0,0325\nright\t0,032\t0,01\n",
    "hash.csv": "Mic #,x_mm,y_mm # measured\nMic #1,-32,0\nMic #2,0,-32.5 # loose\nMic #3,32,10\n",
    "hash.txt": "Mic # x_mm y_mm\n1 -32 0\n2 0 -32.5\n3 32 10\n",
    "hash-alone.txt": "# x_mm y_mm\n1 -32 0\n2 0 -32.5\n3 32 10\n",
    "hash-between.tsv": "x_mm\t#\ty_mm\n-32\t1\t0\n0\t2\t-32.5\n32\t3\t10\n",
    "hash-channel.csv": "x_mm;Audio channel #;y_mm\n32;3;10\n-32;1;0\n0;2;-32,5\n",
    "input.csv": "mic,x_mm,y_mm,Input\n1,32,10,IN 3\n2,-32,0,IN 1\n3,0,-32.5,IN 2\n",
    "own-channels.json": '[{"ch": 2, "x": 0.032, "y": 0.01}, {"ch": 0, "x": -0.032, "y": 0},'
    '{"ch": 1, "x": 0, "y": -0.0325, "name": "middle"}]',
    "own-channels.xml": '<a><pos channel="3" x="0.032" y="0.01"/><pos channel="1" x="-0.032" y="0"/>'
    '<pos channel="2" x="0" y="-0.0325"/></a>',
    "remarks.json": '{"name": "a", "_gain": 3, "channels": 3, "mics_mm": [[-32, 0], [0, -32.5], [32, 10]]}',
    "usb-ch.csv": "x_mm,y_mm,USB ch (0-based)\n32,10,2\n-32,0,0\n0,-32.5,1\n",
    "not-channels.csv": "name,x_mm,y_mm,mechanics,angle\nA2,-32,0,1,180\nB1,0,-32.5,1,270\nB2,32,10,1,17",
    "odas.cfg": ODAS,
    "acoular.xml": '<?xml version="1.1"?><MicArray name="a"><!-- note -->'
    '<pos Name="2" x="\t-0.032\t" y="0" z="0"/>'
    '<pos Name="1" x="0" y="-0.0325" z="0"/><pos x="0.032" y="0.01" z="0"/></MicArray>',
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_array(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name].encode())
    np.testing.assert_allclose(load_array(tmp_path / name).positions_m, EXPECTED_M, atol=1e-12)


def test_odas_channels_count_from_one(tmp_path):
    (tmp_path / "a.cfg").write_text(ODAS)
    array = load_array(tmp_path / "a.cfg")
    assert (array.pick(6), array.pick(3)) == ((3, 1, 2), (2, 0, 1))


def test_channel_numbers_from_zero_pick_from_a_wider_stream(tmp_path):
    (tmp_path / "a.csv").write_text("channel,x,y\n4,0.1,0\n0,0,0\n2,0,0.1\n")
    array = load_array(tmp_path / "a.csv")
    assert (array.pick(5), array.pick(3), array.positions_m[2, 0]) == ((0, 2, 4), (0, 1, 2), 0.1)
    (tmp_path / "a.csv").write_text("channel,x,y\n4,0.1,0\n1,0,0\n2,0,0.1\n")
    with pytest.raises(HearwardError, match="pick them"):
        load_array(tmp_path / "a.csv").pick(5)


def test_a_harmless_unknown_key_is_named_but_not_in_a_scene_s_description(tmp_path, caplog):
    for more in '"colour": "red"', '"turns": [], "snr_db": 3':
        (tmp_path / "a.json").write_text(f'{{"positions_m": [[0, 0], [0.1, 0]], {more}}}')
        assert len(load_array(tmp_path / "a.json")) == 2
    assert ["'colour'" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("cone", "spatial_filter", "front"),
    [
        ("direction = (0.0, -1.0, 0.0); angle = (80.0, 90.0);", "", -1),
        ("direction = (0.0, -1.0, 0.0); angle = (180.0, 180.0);", "", 1),
        ("direction = (0.0, 0.0, 1.0);", "{ direction = (0.0, -1.0, 0.0); angle = (80.0, 90.0); }", -1),
        ("", "", 1),
    ],
)
def test_odas_gives_the_side_the_rate_and_the_bits(tmp_path, cone, spatial_filter, front):
    mics = ", ".join(f"{{ mu = ({x}, 0.0, {z}); {cone} }}" for x, z in [(0, 0), (0.1, 0), (0, 0.1), (0, 0)])
    (tmp_path / "a.cfg").write_text(
        "raw: { fS = 44100; nBits = 32; nChannels = 3; }; mapping: { map: (1, 2, 3); };"
        f"general: {{ mics = ({mics}); spatialfilters = ({spatial_filter}); }};"
    )
    array = load_array(load_array(tmp_path / "a.cfg"), invert=[0])
    assert (len(array), array.stream_rate, array.stream_bits) == (3, 44100, 32)
    np.testing.assert_allclose([array.front, array.subset([0, 1]).front], [[0, front, 0]] * 2, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "x,y\n-32,0\n32,0\n", "not in metres"),
        ("a.csv", "x,y\n0,0\n0.1,\n0.2,0\n", "Line 3"),
        ("a.csv", "x,y\n0,0\nO.1,O\n0.2,0\n", "Line 3"),
        ("a.csv", "x,y\n-0,032,0\n0,032,0\n", "more numbers than the header"),
        ("a.csv", "mic,x,y\n2,0,0\n1,0.1,0\n", "name that column 'channel'"),
        ("a.csv", "x_mm;y_mm\n0;0\n500;0\n1,000;0\n", "thousands"),
        ("a.csv", "x_furlong,y_furlong\n0,0\n0.1,0\n", "header"),
        ("a.csv", "radius,azimuth\n0.1,0\n0.1,1.5\n", "header"),
        ("a.txt", "0 0.1 0\n1 0 0.1\n2 -0.1 0\n", "add a header"),
        ("a.csv", "#DIV/0!,0.1,0\n0.1,0,0\n0.2,0,0\n", "same columns"),
        ("a.csv", "nan,0.1\n0.1,0\n0.2,0\n", "same columns"),
        ("a.cfg", ODAS.replace("mapping", "Mapping"), "mapping.map"),
        ("a.csv", "x,y,id\n0,0,2\n0.1,0,1\n", "name that column 'channel'"),
        ("a.txt", "ch2 0 0\nch1 0.1 0\n", "name that column 'channel'"),
        ("a.txt", "2 0.1 0\n1 0 0.1\n3 -0.1 0\n", "add a header"),
        ("a.csv", "ch,track,x,y\n0,1,0,0\n1,0,0.1,0\n", "different channel orders"),
        ("a.cfg", ODAS.replace("nChannels", "nBits = 12; nChannels"), "8, 16, 24 or 32"),
        ("a.json", '[{"id": 1, "x": 0, "y": 0}, {"id": 0, "x": 0.1, "y": 0}]', "order of their labels"),
        ("a.json", '[{"channel": 1, "x": 0, "y": 0}, {"x": 0.1, "y": 0}]', "channel number of its own"),
        ("a.json", '[{"x": 0, "y": 0}, {"x": 0.1, "y": 0, "z_mm": 4}]', "'z_mm' is unknown"),
        ("a.csv", "x,y,port\n0,0,2\n0.1,0,1\n", "order of their labels"),
        ("a.csv", "name,x,y\nMicrophone no. 4 (left),0,0\nMicrophone no. 1 (right),0.1,0", "their labels"),
        ("a.txt", "ch1: 0 0\nch0: 0.1 0\n", "order of their labels"),
        ("a.txt", "0 0  # ch 5\n0.1 0  # ch 2\n", "order of their labels"),
        ("a.json", '[{"adc": 1, "x": 0, "y": 0}, {"adc": 0, "x": 0.1, "y": 0}]', "order of their labels"),
        ("a.json", '{"mics": [[0, 0], [0.1, 0]], "names": ["ch2", "ch1"]}', "order of their labels"),
        ("a.xml", '<a><pos id="1" x="0" y="0"/><pos id="0" x="0.1" y="0"/></a>', "order of their labels"),
        ("a.txt", "", "no coordinates"),
        ("a.txt", "0 0\n" * 70_000, "256 kB"),
        ("a.txt", "x\0y\0", "UTF-8"),
        ("a.json", "[" * 50_000, "not valid JSON"),
        ("a.json", '{"positions_m": [[0, 0], [1, 0]], "unit": "mm"}', "disagree"),
        ("a.cfg", '@include "other.cfg"', "not an ODAS"),
        ("a.cfg", "version = 2;", "general.mics"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
    ],
    ids=lambda value: value[:20],
)
def test_doubtful_files_are_refused_with_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(HearwardError, match=cause):
        load_array(tmp_path / name)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.lists(st.tuples(*3 * [st.integers(-999, 999)]), min_size=2, max_size=16),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", ","), (", ", ".")]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.booleans(),
)
def test_any_table_reads_back(points_mm, marks, newline, has_header):
    delimiter, decimal = marks
    rows = [[f"{part / 1000:.3f}".replace(".", decimal) for part in point] for point in points_mm]
    text = newline.join(map(delimiter.join, [["X", "Y", "Z"]] * has_header + rows))
    np.testing.assert_allclose(parse_geometry(text.encode()).positions_m, np.divide(points_mm, 1000))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.sampled_from(list(FILES)),
    st.lists(
        st.tuples(
            st.floats(0, 1), st.integers(0, 9), st.text(',;\t\n "#-.019ex[]{}()<>=:m\u0663', max_size=4)
        ),
        max_size=4,
    ),
)
def test_fuzzed_files_load_or_are_refused(name, edits):
    text = FILES[name]
    for where, cut, insert in edits:
        text = text[: (at := int(where * len(text)))] + insert + text[at + cut :]
    with contextlib.suppress(HearwardError):
        assert np.isfinite(parse_geometry(text.encode(), name[name.index(".") :]).positions_m).all()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        *{
            '"chanels": [1, 0]': "'chanels' .* did you mean channels",
            '"rotate_deg": 90': "'rotate_deg' is unknown",
            '"channels": 6': "List the channel of each",
            '"Mics": [[0, 0], [0.2, 0]]': "given twice",
            '"facing": "north"': "facing must be a direction",
        }.items()
    ],
)
@pytest.mark.parametrize("other", ["", '"format_version": 1,', '"turns": [], "yaw_deg": 0,', '"items": [],'])
def test_a_setting_that_cannot_be_obeyed_is_refused(tmp_path, setting, cause, other):
    (tmp_path / "a.json").write_text(f'{{"mics": [[0, 0], [0.1, 0]], {other} {setting}}}')
    with pytest.raises(HearwardError, match=cause):
        load_array(tmp_path / "a.json")
