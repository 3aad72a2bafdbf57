"""Target files that users write, and RTL models that are built for them on first use."""

import shutil

import pytest


def test_a_target_file_gives_one_bundle_however_it_was_saved(
    ferrule, network, write_target, tmp_path
):
    target = write_target(host="cortex-a9")
    clean = network.compile(ferrule, tmp_path / "clean.frl", "--target", target)
    lines = [f"\t{line.upper()}  # Größe" for line in reversed(target.read_text().splitlines())]
    target.write_bytes("\r\n\r\n".join(lines).encode("utf-8-sig"))
    untidy = network.compile(ferrule, tmp_path / "untidy.frl", "--target", target)
    assert untidy.read_bytes() == clean.read_bytes()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"lanes": 24}, "mine.toml: lanes must be a power of two from 8 to 32, not 24"),
        ({"bus_bytes": 16}, "mine.toml: bus_bytes must be at most lanes"),
        ({"clock_mhz": 1e8}, "mine.toml: clock_mhz must be"),
        ({"clock": 100}, "mine.toml: unknown field 'clock'"),
        ({"host": "cortex-m4"}, "unknown host CPU 'cortex-m4'"),
    ],
)
def test_an_impossible_target_names_its_field(
    ferrule, network, write_target, tmp_path, fields, cause
):
    options = "-o", tmp_path / "model.frl", "--calibrate", network.inputs
    result = ferrule(
        "compile", network.onnx, *options, "--target", write_target(**fields), status=2
    )
    assert cause in result.stderr


def test_a_users_target_gives_the_presets_bytes(
    ferrule, output_of, network, bundle, write_target, tmp_path
):
    mine = network.compile(ferrule, tmp_path / "mine.frl", "--target", write_target())
    inputs = "--input", network.inputs
    assert output_of("run", mine, *inputs) == output_of("run", bundle, *inputs)


def test_the_default_model_needs_no_tools_or_cache(ferrule, tmp_path):
    ferrule("selftest", "--device", "rtl", env={"PATH": "/absent", "FERRULE_CACHE": str(tmp_path)})
    assert not list(tmp_path.iterdir())


@pytest.fixture
def failure_to_build(ferrule, network, write_target, tmp_path):
    """Gives the message of a run on the RTL, in this environment."""
    mine = network.compile(ferrule, tmp_path / "mine.frl", "--target", write_target())

    def run(**env):
        env = {"FERRULE_CACHE": "", "XDG_CACHE_HOME": ""} | {k: str(v) for k, v in env.items()}
        options = "--input", network.inputs, "--device", "rtl"
        return ferrule("run", mine, *options, env=env, status=2).stderr

    return run


def test_a_missing_tool_is_named(failure_to_build, tmp_path):
    assert "verilator isn't installed" in failure_to_build(HOME=tmp_path, PATH="/absent")
    assert "my-c++ isn't installed" in failure_to_build(HOME=tmp_path, CXX="my-c++ -g")
    assert not list(tmp_path.rglob("*.so"))


def test_the_cache_is_where_the_user_says(failure_to_build, tmp_path):
    places = {"HOME": ".cache/ferrule/rtl", "XDG_CACHE_HOME": "ferrule/rtl", "FERRULE_CACHE": "rtl"}
    env = {"PATH": "/absent"}
    for variable, place in places.items():
        env[variable] = tmp_path / variable
        assert f"see {env[variable] / place}/" in failure_to_build(**env)
    assert "set FERRULE_CACHE" in failure_to_build(HOME="")
    assert "cannot keep an RTL model" in failure_to_build(FERRULE_CACHE=shutil.which("sh"))


def test_an_unknown_host_is_refused_as_a_field(ferrule, network, write_target, tmp_path):
    options = "--target", write_target(host="cortx"), "--calibrate", network.inputs
    message = ferrule("compile", network.onnx, "-o", tmp_path / "a.frl", *options, status=2).stderr
    assert "the field 'host'" in message
    assert "cortex-a9" in message
