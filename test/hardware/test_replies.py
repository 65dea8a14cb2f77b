import pytest
from hypothesis import given
from hypothesis import strategies as st

from activerec_ros.hardware.replies import parse_grbl, parse_marlin

COORDINATES = st.lists(st.integers(-(10**8), 10**8).map(lambda n: n / 1000), min_size=3, max_size=6)


@pytest.mark.parametrize(
    ("line", "kind", "text"),
    [
        ("ok", "ok", ""),
        ("error:22", "error", "22"),
        ("ALARM:3", "alarm", "3"),
        ("Grbl 1.1h ['$' for help]", "reset", ""),
        ("GrblHAL 1.1f ['$' or '$HELP' for help]", "reset", ""),
        ("Grbl 3.9 [FluidNC v3.9.1 (wifi) '$' for help]", "reset", ""),
        ("<Alarm:11|MPos:0.000,0.000,0.000|FS:0,0>", "position", "Alarm"),
        ("[FIRMWARE:grblHAL]", "other", ""),
        ("[MSG:'$H'|'$X' to unlock]", "other", ""),
        ("$110=500.000", "setting", "$110"),
        ("<Hold:0|WPos:1.000,2.000,3.000|FS:0,0|WCO:0.000,0.000,0.000>", "position", "Hold"),
        (
            "<Idle|MPos:0.000,0.000,0.000|Bf:100,1023|FS:0,0|Ov:100,100,100|A:|TLR:0>",
            "position",
            "Idle",
        ),
        ("<Idle|MPos:12.000,0.0", "other", ""),
    ],
)
def test_grbl(line, kind, text):
    assert (parse_grbl(line).kind, parse_grbl(line).text) == (kind, text)


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("ok", "ok"),
        ("ok P15 B3", "ok"),
        ("echo:busy: processing", "busy"),
        ("start", "reset"),
        ("Error:Printer halted. kill() called!", "alarm"),
        ('echo:Unknown command: "M17"', "error"),
        ("echo:Home X First", "error"),
        (" T:21.3 /0.0 B:20.9 /0.0", "other"),
    ],
)
def test_marlin(line, kind):
    assert parse_marlin(line).kind == kind


def test_a_setting_has_its_number():
    assert parse_grbl("$110=500.000").values == {"$110": 500}


@given(COORDINATES)
def test_positions_are_read_exactly(numbers):
    expected = dict(zip("XYZABC", numbers, strict=False))
    status = f"<Jog|MPos:{','.join(f'{n:.3f}' for n in numbers)}|FS:0,0>"
    report = " ".join(f"{letter}:{n:.3f}" for letter, n in expected.items()) + " Count X:80 Y:0 Z:0"
    assert parse_grbl(status).values == parse_marlin(report).values == expected
    assert all(parse_grbl(status[:cut]).kind == "other" for cut in range(len(status)))


@given(st.text())
def test_noise_is_no_position(line):
    assert "position" not in (parse_grbl(line).kind, parse_marlin(line).kind)
