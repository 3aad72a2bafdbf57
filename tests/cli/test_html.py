"""The page of `inspect --html`, as a parser and as a browser see it."""

import json
import subprocess
from html.parser import HTMLParser

import pytest

from tests.cli import models

NAME = "</title></td><script>document.body.remove()</script><img src=x>'\"&amp;é"
SECTIONS = [
    "Time by step",
    "Cycles against the roofline",
    "Timeline",
    "Quantization error",
    "Placement",
    "Memory",
]


class Page(HTMLParser):
    """The tags and attributes that occur, and the texts within each kind of tag."""

    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), {}
        self.feed(markup)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        if self.tags and data.strip():
            self.texts.setdefault(self.tags[-1], []).append(data)


@pytest.fixture(scope="module")
def measured(ferrule, tiny, tmp_path_factory):
    """A page with every section filled, for a model with an awkward name in it."""
    model = models.classifier(tmp_path_factory.mktemp("html") / "m.onnx", conv_name=NAME)
    bundle, page = model.with_name("<b>.frl"), model.with_suffix(".html")
    ferrule("compile", model, "-o", bundle, *tiny.options)
    options = ["--device", "rtl", "--data", tiny.calibration, "--reference", model]
    ferrule("inspect", bundle, "--html", page, *options)
    return page


def check_whole_and_inert(page):
    assert page.texts["h1"] == ["<b>.frl"]
    assert page.texts["h2"] == SECTIONS
    assert page.texts["td"].count(NAME) >= 3
    assert any(title.startswith(NAME) for title in page.texts["title"])
    assert not {"script", "img", "link", "b"} & set(page.tags)
    assert not {"src", "href"} & page.attributes


def test_names_stay_text(measured):
    check_whole_and_inert(Page(measured.read_text()))


@pytest.mark.slow
def test_a_browser_reads_it_alike(measured, tmp_path):
    # The sandbox can't start as root, which CI is; the page is our own, and no host name resolves.
    browser = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}"]
    browser += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [*browser, "--dump-dom", measured.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    check_whole_and_inert(Page(shown))


def test_figures_are_those_of_run_and_eval(ferrule, measured, tiny, tmp_path):
    cells = Page(measured.read_text()).texts["td"]
    run = ["run", tiny.int8, "--input", tiny.calibration, "--device", "rtl", "--json"]
    report = json.loads(ferrule(*run, "--profile", tmp_path / "trace.json").stdout)
    assert cells[cells.index(NAME) + 1] == f"{report['profile']['layers'][0]['cycles']:,}"
    evaluate = ["eval", tiny.int8, "--data", tiny.calibration, "--reference", tiny.model, "--json"]
    assert f"{json.loads(ferrule(*evaluate).stdout)['sqnr_db']:.1f} dB" in cells


def test_without_measurements_it_says_how_to_get_them(ferrule, refused, tiny, tmp_path):
    path = tmp_path / "page.html"
    ferrule("inspect", tiny.int8, "--html", path)
    page = Page(path.read_text())
    assert "estimated cycles" in page.texts["th"]
    assert "svg" not in page.tags
    assert "--device rtl" in page.texts["code"]
    ferrule("inspect", tiny.float, "--html", path)
    assert Page(path.read_text()).texts["h2"] == ["Time by step", "Placement", "Memory"]

    refused(["inspect", tiny.int8, "--html", path, "--data", tiny.calibration], "--reference")
    refused(["inspect", tiny.int8, "--html", tiny.int8], "another name")
    refused(["inspect", tiny.int8, "--device", "rtl"], "--html")
