"""`%cellmeter`."""

import re

import pytest


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("off", {"enabled": False}),
        ("compact", {"layout": "compact"}),
        ("layout full", {"layout": "full"}),
        ("seed 0", {"seed": 0}),
        ("seed off", {"seed": None}),
        ("seed=7 seed-mode=per_cell  # why", {"seed": 7, "seedMode": "perCell"}),
        ("guardPercent 92.5%", {"guardPercent": 92.5}),
        ("guardMegabytes 8GB guardPercent off", {"guardMegabytes": 8192, "guardPercent": 0}),
        ("guardMegabytes 2 gb guardPercent 90 %", {"guardMegabytes": 2048, "guardPercent": 90}),
        ("guardMegabytes = 1.5  GiB text off", {"guardMegabytes": 1536, "text": "off"}),
        ("guardMegabytes 5 text off", {"guardMegabytes": 5, "text": "off"}),
        ("guardMegabytes 8Gi", {"guardMegabytes": 8192}),
        ("guardMegabytes 1,024MB", {"guardMegabytes": 1024}),
        ("guardMegabytes .5G", {"guardMegabytes": 512}),
        ("guard_megabytes 500", {"guardMegabytes": 500}),
        ("text off on", {"text": "off", "enabled": True}),
        (
            "collectGarbage on exact_gpu_peaks False",
            {"collectGarbage": True, "exactGpuPeaks": False},
        ),
    ],
)
def test_options_are_set_without_output(lab, line, options):
    assert lab.run(f"%cellmeter {line}").outputs == []
    assert lab.configure()["code_options"] == options


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("seed -1", "seed must be a whole number from 0 to 4294967295, or off, not -1."),
        ("seed 4294967296", "not 4294967296."),
        ("compact seed 1.5", "not '1.5'."),
        ("seed", "seed needs a value."),
        ("guardPercent 101", "guardPercent must be a number from 0 to 100, or off, not 101."),
        ("guardPercent 8GB", "not '8GB'."),
        ("guardMegabytes -1", "not '-1'."),
        ("layout wide", "layout must be full or compact, not 'wide'."),
        ("collectGarbage maybe", "collectGarbage must be on or off, not 'maybe'."),
        ("compact sideways", "%cellmeter does not know 'sideways'."),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(lab, line, message):
    result = lab.run(f"%cellmeter {line}", status="error")
    assert message in result.stderr
    assert [kind for kind, _ in result.outputs if kind != "stream"] == []
    assert lab.configure()["code_options"] == {}


def test_status_shows_the_options_and_the_present_use(lab):
    lab.configure(layout="compact")
    text = lab.run("%cellmeter seed 0\n%cellmeter status").stdout
    assert text.startswith("cellmeter is on, with strips.\n")
    for line in "seed +0 +code", "layout +compact +front end", "enabled +on +default":
        assert re.search(f"^{line}$", text, re.MULTILINE)
    assert re.search(r"^CPU: [\d,]+ of [\d,]+ MB \(.+\)$", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("set_up", "state"), [("pass", "off"), ("%load_ext cellmeter", "on, and prints its figures")]
)
def test_the_bare_magic_says_whether_it_measures(plain, set_up, state):
    assert plain.run(f"{set_up}\n%cellmeter").stdout.startswith(f"cellmeter is {state}.\n")


def test_status_does_not_wipe_the_cells_peak(lab):
    cpu = lab.run("len(b'x' * (64 * 2**20))\n%cellmeter status").record["cpu"]
    assert not cpu["exact"] or cpu["peak"] - cpu["start"] > 60 * 2**20


def test_help_names_every_option(lab):
    text = lab.run("%cellmeter help").stdout
    for name in set(lab.call("status")["options"]) - {"enabled", "layout"}:
        assert name in text


def test_a_guard_says_what_it_needs_where_no_strip_is_drawn(lab, plain):
    assert "only under a Jupyter server" in plain.run("%cellmeter guardPercent 90").stdout
    assert plain.run("%cellmeter guardPercent off").stdout == ""
    assert lab.run("%cellmeter guardPercent 90").stdout == ""
