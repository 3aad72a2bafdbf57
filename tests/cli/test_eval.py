import hashlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tests.cli import models


@pytest.fixture
def data(tiny, tmp_path, npy, outputs_of):
    """Photos in folders named after their classes, and the figures that eval should find."""
    pixels = ((models.images(20, seed=4) * 0.25 + 0.5).clip(0, 1) * 255).astype("u1")
    batch = (pixels.astype("f4") / 255 - 0.5) / 0.25
    array = npy(batch)
    reference = models.classify(tiny.model, batch)
    [logits] = outputs_of(tiny.int8, array)
    truth = reference.argmax(1)
    assert len(set(truth)) > 1
    truth[:5] = reference.argmin(1)[:5]

    files = [f"{models.CLASSES[label].replace(' ', '_')}/{i}.png" for i, label in enumerate(truth)]
    for file, image in zip(files, pixels, strict=True):
        (tmp_path / "photos" / file).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.transpose(1, 2, 0)).save(tmp_path / "photos" / file)
    expected = {
        "samples": 20,
        "top1": (logits.argmax(1) == truth).mean(),
        "reference_top1": 0.75,
        "agreement": (logits.argmax(1) == reference.argmax(1)).mean(),
        "sqnr_db": pytest.approx(models.sqnr_db(logits, reference), abs=0.01),
    }
    rows = list(zip(files, truth, strict=True))
    return SimpleNamespace(folder=tmp_path / "photos", array=array, rows=rows, expected=expected)


@pytest.fixture
def figures(ferrule, tiny):
    def evaluate(*options):
        report = json.loads(ferrule("eval", tiny.int8, "--json", *options).stdout)
        assert report.pop("timing")["runs_per_second"] > 0
        return report

    return evaluate


def test_figures_match_onnx_runtime(figures, data, tiny, tmp_path):
    csv = tmp_path / "truth.csv"
    csv.write_text("file,label\n" + "".join(f"{file},{label}\n" for file, label in data.rows))
    assert (
        figures("--data", data.folder, "--truth", csv, "--reference", tiny.model) == data.expected
    )
    options = ["--truth", csv, "--reference", tiny.float, "--device", "rtl", "--threads", 2]
    on_rtl = figures("--data", data.array, *options)
    assert on_rtl.pop("cycles") > 0
    assert on_rtl == data.expected


def test_truth_by_class_name_or_folder(figures, data, tmp_path):
    rows = [f"{file.split('/')[1]};{models.CLASSES[label]}" for file, label in reversed(data.rows)]
    (tmp_path / "truth.csv").write_text("\ufeffFile;Label\r\n\r\n" + "\r\n".join(rows))
    alone = dict.fromkeys(data.expected) | {"samples": 20, "top1": data.expected["top1"]}
    assert figures("--data", data.folder, "--truth", tmp_path / "truth.csv") == alone
    assert figures("--data", data.folder) == alone


@pytest.mark.parametrize(
    "labels",
    [
        "\ufeffcafé\r\n\r\nGreat white\r\nhen\r\n\r\n",
        "0;café\n;\n1;Great white\n2;hen",
        '"0","café"\n"1","Great white"\n"2","hen"\n',
    ],
)
def test_labels_and_truth_as_people_save_them(ferrule, for_cpu, npy, tmp_path, labels):
    names, csv = tmp_path / "noms d'été.txt", tmp_path / "vérité terrain.csv"
    names.write_bytes(labels.encode())
    bundle = for_cpu(models.identity(tmp_path / "m.onnx", [1, 3]), "--labels", names)
    stored = json.loads(ferrule("inspect", bundle, "--json").stdout)["labels"]
    assert stored == ["café", "Great white", "hen"]

    command = ["eval", bundle, "--data", npy(np.eye(3, dtype="f4")[[0, 1, 2, 2]]), "--truth", csv]
    rows = "\ufeffFILE;Label\r\n\r\na;CAFE\u0301\r\nb;great_WHITE\r\n;\r\nc;Hen\r\nd;0\r\n"
    csv.write_bytes(rows.encode())
    assert json.loads(ferrule(*command, "--json").stdout)["top1"] == 0.75
    np.savetxt(csv, [0, 1, 1, 1])
    assert json.loads(ferrule(*command, "--json").stdout)["top1"] == 0.5


def test_text_report(ferrule, data, tiny):
    text = ferrule("eval", tiny.int8, "--data", data.folder, "--reference", tiny.float).stdout
    assert "reference top-1  75.00%" in text
    assert " dB" in text


def test_refusals(refused, data, tiny, tmp_path):
    (tmp_path / "short.csv").write_text("file,label\n0.png,1\n")
    command = ["eval", tiny.int8, "--data"]
    refused([*command, data.array], "--truth", "--reference")
    refused([*command, data.array, "--truth", tmp_path / "short.csv"], "20 samples", "labels for 1")
    refused([*command, data.folder, "--truth", tmp_path / "short.csv"], "no row for")
    other = models.identity(tmp_path / "other.onnx", [1, 3, 16, 16])
    refused([*command, data.array, "--reference", other], "from the reference")
    other = models.identity(tmp_path / "other.onnx", [1])
    refused([*command, data.array, "--reference", other], "other.onnx", "inputs")


def test_figures_are_the_same_on_any_number_of_threads(figures, data, tiny):
    options = ["--data", data.folder, "--reference", tiny.float, "--jobs"]
    assert figures(*options, 1) == figures(*options, 5)


def test_thresholds_decide_the_status(ferrule, data, tiny):
    command = ["eval", tiny.int8, "--data", data.folder, "--reference", tiny.float, "--json"]
    found = json.loads(ferrule(*command).stdout)
    estimate = json.loads(ferrule("inspect", tiny.int8, "--json").stdout)["estimated_cycles"]
    top1, drop = found["top1"], max(0, found["reference_top1"] - found["top1"])
    met = ["--min-top1", top1, "--max-top1-drop", f"{drop:.0%}", "--max-cycles", estimate]
    met += ["--min-agreement", f"{found['agreement']:.0%}", "--min-sqnr", found["sqnr_db"]]
    assert [c["passed"] for c in json.loads(ferrule(*command, *met).stdout)["checks"]] == [True] * 5

    missed = ["--min-top1", f"{top1 + 0.001:.1%}", "--max-cycles", estimate - 1]
    missed += ["--min-agreement", "50%", "--min-sqnr", found["sqnr_db"] + 0.01]
    checks = json.loads(ferrule(*command, *missed, status=1).stdout)["checks"]
    assert [c["name"] for c in checks if not c["passed"]] == ["min-top1", "min-sqnr", "max-cycles"]
    text = ferrule(*command[:-1], *missed, status=1).stdout
    assert f"FAILED  the estimated cycles are {estimate:,}" in text


def test_counted_cycles_come_before_the_estimate(ferrule, tiny, npy):
    command = ["eval", tiny.int8, "--data", npy(models.images(1, seed=3)), "--device", "rtl"]
    command += ["--max-cycles", 3000]
    assert "counted cycles" in ferrule(*command).stdout
    ferrule(*command, "--memory-latency", 1000, status=1)


def test_thresholds_that_make_no_sense(refused, data, tiny):
    command = ["eval", tiny.int8, "--data", data.array]
    for share in ["75", "1", "101%", "-1%", "nan", "0,5"]:
        refused([*command, f"--max-top1-drop={share}"], "--max-top1-drop", "percentage")
    refused([*command, "--reference", tiny.float, "--min-top1", "50%"], "--truth")
    refused([*command, "--min-sqnr", 20], "--reference")
    refused(["eval", tiny.float, "--data", data.array, "--max-cycles", 5], "host alone")
    refused([*command, "--shape", "image=1x3x16x16"], "--shape", "--reference")
    refused([*command, "--against", "sim"], "another device")


def without_waits(ferrule, bundle):
    """The bundle's bytes with races, which the functional simulator's program order hides."""
    steps = json.loads(ferrule("inspect", bundle, "--json", "--instructions").stdout)["steps"]
    names = ["load", "store", "gemm", "max", "sum"]
    opcodes = [1 + names.index(i["text"].split()[0]) for i in steps[1]["instructions"]]
    file = np.frombuffer(bundle.read_bytes(), "u1").copy()
    programs = (file[at : at + 64 * len(opcodes) : 64] for at in range(len(file)))
    [first_bytes] = [heads for heads in programs if list(heads & 0x0F) == opcodes]
    first_bytes &= 0x8F
    file[8:40] = list(hashlib.sha256(file[40:]).digest())
    return file.tobytes()


def test_two_devices(ferrule, tiny, npy, tmp_path, outputs_of):
    data = npy(models.images(3, seed=3))
    options = ["--data", data, "--against", "rtl"]
    text = ferrule("eval", tiny.int8, *options).stdout
    assert "sim and rtl give the same outputs in 3 inferences" in text

    racy = tmp_path / "racy.frl"
    racy.write_bytes(without_waits(ferrule, tiny.int8))
    [right], [wrong] = (outputs_of(racy, data, options=["--device", d]) for d in ["sim", "rtl"])
    first = np.flatnonzero(right[0] != wrong[0])
    report = json.loads(ferrule("eval", racy, *options, "--json", "--jobs", 1, status=1).stdout)
    assert report["mismatch"] == {
        "inferences": 3,
        "inference": 0,
        "tensor": "logits",
        "elements": len(first),
        "position": [0, first[0]],
        "values": [right[0, first[0]], wrong[0, first[0]]],
    }
    assert "--reference" in report["checks"][0]["finding"]
    text = ferrule("eval", racy, *options, "--reference", tiny.model, status=1).stdout
    assert "no layer differs" in text
