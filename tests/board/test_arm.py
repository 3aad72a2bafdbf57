"""The board builds under qemu-user, and their packages."""

import os
import re
import shlex
import subprocess

import pytest

pytestmark = pytest.mark.slow

TRIPLETS = {"armhf": "arm-linux-gnueabihf", "arm64": "aarch64-linux-gnu"}
BOARDS = {"armhf": "pynq-z2", "arm64": "kv260"}

# What Ubuntu 22.04 has: the packages of its libraries, and their newest symbol versions.
PACKAGES = {
    "ld-linux-aarch64.so.1": "libc6",
    "ld-linux-armhf.so.3": "libc6",
    "libc.so.6": "libc6",
    "libm.so.6": "libc6",
    "libgcc_s.so.1": "libgcc-s1",
    "libstdc++.so.6": "libstdc++6",
    "libcrypto.so.3": "libssl3",
    "libssl.so.3": "libssl3",
}
NEWEST = {
    "GLIBC": (2, 35),
    "GLIBCXX": (3, 4, 30),
    "CXXABI": (1, 3, 13),
    "CXXABI_ARM": (1, 3, 3),
    "GCC": (12, 0, 0),
    "OPENSSL": (3, 0, 0),
}


def text_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module", params=TRIPLETS)
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def package(board_build, architecture):
    (path,) = board_build(architecture).glob(f"ferrule_*_{architecture}.deb")
    return path


@pytest.fixture(scope="module")
def unpacked(package, tmp_path_factory):
    root = tmp_path_factory.mktemp("unpacked")
    text_of("dpkg-deb", "--extract", package, root)
    return root


@pytest.fixture
def on_board(emulated, architecture):
    """The arguments that run the ARM program on a virtual board of its own kind."""
    return "virtual-board", "--target", BOARDS[architecture], "--", *emulated(architecture)


def test_the_package_needs_only_what_ubuntu_22_04_has(package, unpacked, architecture):
    assert text_of("dpkg-deb", "--field", package, "Architecture").strip() == architecture
    depends = text_of("dpkg-deb", "--field", package, "Depends")
    declared = {entry.split()[0] for entry in depends.split(",")}
    assert declared == set(PACKAGES.values())

    for binary in ["usr/bin/ferrule", "usr/lib/libferrule_runtime.so.0"]:
        headers = text_of("readelf", "--dynamic", "--version-info", "--wide", unpacked / binary)
        needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", headers))
        assert "libc.so.6" in needed
        assert needed <= set(PACKAGES)
        assert "RUNPATH" not in headers
        versions = re.findall(r"Name: (\w+)_([\d.]+) +Flags", headers)
        assert versions
        for family, version in versions:
            assert tuple(map(int, version.split("."))) <= NEWEST[family], (binary, family)


def test_register_accesses_have_device_barriers(board_build, architecture):
    library = board_build(architecture) / "driver/linux/libferrule_linux.a"
    listing = text_of(f"{TRIPLETS[architecture]}-objdump", "--disassemble", "--demangle", library)
    for name in ["read_register", "write_register"]:
        (body,) = re.findall(rf"LinuxPlatform::{name}\([^\n]*>:\n(.*?)\n\n", listing, re.DOTALL)
        assert re.search(r"dsb\s+sy", body)


def test_the_overlay_applies_and_agrees_with_the_vivado_script(ferrule, board_build, tmp_path):
    base, merged = tmp_path / "base.dtb", tmp_path / "merged.dtb"
    source = "/dts-v1/; / { amba: axi { gic: interrupt-controller { phandle = <7>; }; }; };"
    subprocess.run(["dtc", "-q", "-@", "-o", base], input=source, text=True, check=True)
    (package,) = board_build("arm64").glob("ferrule_*.deb")
    text_of("dpkg-deb", "--extract", package, tmp_path)
    text_of("fdtoverlay", "-i", base, "-o", merged, tmp_path / "lib/firmware/ferrule-kv260.dtbo")
    node = "/axi/fabric@a0000000"
    found = text_of("fdtget", merged, node, "compatible", node, "interrupt-parent")
    assert found.split() == ["generic-uio", "7"]
    assert text_of("fdtget", merged, "/axi/zyxclmm_drm", "compatible").strip() == "xlnx,zocl"

    ferrule("export", "--target", "kv260", "-o", tmp_path / "hardware")
    address = text_of("fdtget", "-tx", merged, node, "reg").split()[1]
    assert f"register_address 0x{address}\n" in (tmp_path / "hardware/kv260.tcl").read_text()


def test_the_arm_driver_passes_the_selftest(ferrule, on_board):
    assert "ok    gemm" in ferrule(*on_board, "selftest", "--device", "board").stdout


def test_the_arm_driver_sets_the_clock(ferrule, on_board, architecture, bitstream):
    options = "--device", "board", "--target", BOARDS[architecture]
    clock = {"armhf": "100.0 MHz", "arm64": "200.0 MHz"}[architecture]
    assert clock in ferrule(*on_board, "program", bitstream, *options).stdout


def test_the_arm_driver_gives_the_simulators_bytes(
    ferrule, output_of, on_board, network, architecture, tmp_path
):
    bundle = network.compile(ferrule, tmp_path / "model.frl", "--target", BOARDS[architecture])
    run = "run", bundle, "--input", network.inputs
    assert output_of(*on_board, *run, "--device", "board") == output_of(*run)


def test_one_bundle_gives_the_same_bytes_on_three_architectures(
    ferrule, output_of, emulated, network, tmp_path
):
    hosts = "--host", "native", "--host", "cortex-a9", "--host", "cortex-a53"
    bundle = network.compile(ferrule, tmp_path / "model.frl", *hosts)
    run = "run", bundle, "--input", network.inputs
    expected = output_of(*run)
    for architecture in TRIPLETS:
        on_board = "virtual-board", "--", *emulated(architecture)
        for device in ["sim", "board"]:
            assert output_of(*on_board, *run, "--device", device) == expected


def test_a_bundle_without_this_cpu_names_the_host_to_add(emulated, bundle, network):
    command = [*emulated("arm64"), "run", bundle, "--input", network.inputs]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "--host cortex-a53" in result.stderr


@pytest.mark.parametrize(
    ("architecture", "cpu"),
    [("armhf", "cortex-a9"), ("arm64", "cortex-a53"), ("arm64", "cortex-a76")],
)
def test_host_code_gives_the_interpreters_results(build_dir, emulated, architecture, cpu):
    """The host back end's own tests, with their code run under qemu-user."""
    chosen = {"FERRULE_TEST_CPU": cpu, "QEMU_CPU": cpu}
    chosen["FERRULE_TEST_COMMAND"] = shlex.join(map(str, emulated(architecture)))
    cases = "--gtest_filter=Reductions.*:RowFolds.*:Approximations.*:*Quantize*-Slow*:Code.*"
    subprocess.run([build_dir / "tests/host_test", cases], env=os.environ | chosen, check=True)
