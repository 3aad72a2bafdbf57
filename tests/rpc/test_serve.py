"""`ferrule serve` and its clients, as a user meets them."""

import configparser
import json
import shlex
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "hw/boards/package"


@pytest.mark.parametrize("device", ["sim", "rtl"])
def test_a_server_gives_the_local_bytes_and_cycles(
    ferrule, output_of, serve, bundle, network, device
):
    server = serve("--device", device)
    run = "run", bundle, "--input", network.inputs
    assert output_of(*run, *server.options, "--threads", 2) == output_of(*run)
    remote = json.loads(ferrule(*run, *server.options, "--json").stdout)
    local = json.loads(ferrule(*run, "--device", device, "--json").stdout)
    assert remote.get("cycles") == local.get("cycles")
    assert ("cycles" in remote) == (device == "rtl")


def test_eval_takes_the_device_and_key_from_the_environment(ferrule, serve, bundle, network):
    server = serve()
    command = "eval", bundle, "--data", network.inputs, "--reference", network.onnx
    env = {"FERRULE_DEVICE": server.address, "FERRULE_KEY_FILE": str(server.key)}
    there, here = (ferrule(*command, env=each).stdout.split("latency")[0] for each in (env, {}))
    assert there == here
    server.wait_for("loaded the bundle")


def test_both_ends_find_the_default_key(ferrule, launch, native, tmp_path):
    env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": "", "FERRULE_KEY_FILE": ""}
    key = tmp_path / ".config/ferrule/key"
    server = launch(*native, "serve", "--listen", "127.0.0.1:0", key=key, env=env)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert f"created the key {key}" in server.log.read_text()
    assert "ok    gemm" in ferrule("selftest", "--device", server.address, env=env).stdout


def test_a_board_is_programmed_and_checked_through_its_server(ferrule, serve, serves, bitstream):
    server = serve(board=())
    assert "programmed the Zynq-7000" in ferrule("program", bitstream, *server.options).stdout
    assert "no bitstream" in ferrule("program", __file__, *server.options, status=2).stderr
    report = ferrule("selftest", *server.options).stdout
    assert "ok    clock       100.0 MHz" in report
    assert "ok    gemm" in report
    assert serves(server)


def test_a_simulators_server_takes_no_bitstream(ferrule, serve, bitstream):
    assert "--device board" in ferrule("program", bitstream, *serve().options, status=2).stderr


def test_eight_clients_with_different_models_share_a_board(serve, serves, linear):
    server = serve(board=())
    models = [linear(size) for size in range(32, 160, 16)]
    with ThreadPoolExecutor(len(models)) as clients:
        assert list(clients.map(lambda model: serves(server, model), models * 3)) == [True] * 24


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_server_and_its_port_is_free_at_once(
    launch, native, serve, serves, number
):
    server = serve()
    assert serves(server)
    server.process.send_signal(number)
    assert server.process.wait(timeout=60) == 0
    again = "serve", "--listen", server.address, "--key-file", server.key
    assert serves(launch(*native, *again, key=server.key))


def test_serve_names_what_is_wrong(ferrule, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"

        def error(*options, key=tmp_path / "key", status=2):
            result = ferrule(
                "serve", "--listen", address, "--key-file", key, *options, status=status
            )
            assert result.stdout == ""
            return result.stderr

        assert f"cannot listen on tcp://{address}: Address already in use" in error(status=3)
        assert "isn't an address" in error("--listen", "127.0.0.1:99999")
        assert "unknown device" in error("--device", "gpu")
        assert "own machine's devices" in error("--device", f"tcp://{address}")
        assert "cannot create the key" in error(key=tmp_path / "key" / "below a file")


def test_devices_lists_a_board_only_where_there_is_one(ferrule, native):
    def names(*command):
        return [line.split()[0] for line in ferrule(*command).stdout.splitlines()]

    assert "board" not in names("devices")
    assert names("virtual-board", "--", *native, "devices")[:3] == ["sim", "rtl", "board"]


def test_the_systemd_units_command_serves_the_board(launch, native, serves, tmp_path):
    unit = configparser.ConfigParser(interpolation=None, strict=False)
    unit.read(PACKAGE / "ferrule.service")
    key = tmp_path / "key"
    here = {
        "/usr/bin/ferrule": native,
        "/etc/ferrule/key": [key],
        "$FERRULE_OPTIONS": ["--listen", "127.0.0.1:0"],
    }
    words = shlex.split(unit["Service"]["ExecStart"])
    assert set(here) <= set(words)
    command = [part for word in words for part in here.get(word, [word])]
    # A system service has no HOME.
    server = launch(*native, "virtual-board", "--", *command, key=key, env={"HOME": ""})
    assert serves(server)
    server.process.terminate()
    assert server.process.wait(timeout=60) == 0
