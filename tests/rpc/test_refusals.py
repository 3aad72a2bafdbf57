"""Each mistake gets a clear error, and the next client is served. OpenSSL's own programs play the
peers that Ferrule never would."""

import re
import socket
import struct
import subprocess

from tests.compatibility.wire import shared_key

NEXT_VERSION = b"FRPC" + struct.pack("<I", 2)


def speak(server, data, *options):
    """What a server answers to `data` until it hangs up."""
    command = ["openssl", "s_client", "-quiet", "-connect", f"127.0.0.1:{server.port}", *options]
    return subprocess.run(command, input=data, capture_output=True, timeout=60, check=False).stdout


def test_a_wrong_or_missing_key(ferrule, serve, serves, linear, tmp_path):
    server = serve()
    run = *linear(32).run, "--device", server.address, "--key-file", tmp_path / "other"
    assert "copy the server's key" in ferrule(*run, status=2).stderr
    (tmp_path / "other").write_text("0123456789abcdef" * 4)
    assert "it holds a different key" in ferrule(*run, status=3).stderr
    server.wait_for("it holds a different key")
    assert serves(server)


def test_a_server_without_the_key_is_told_nothing(ferrule, impostor, linear, tmp_path):
    pem, key = tmp_path / "server.pem", tmp_path / "key"
    key.write_text("0123456789abcdef" * 4)
    request = "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=127.0.0.1"
    subprocess.run(["openssl", *request, "-keyout", pem, "-out", pem], check=True)
    address, process = impostor(b"", "-cert", pem)

    # Not even a certificate that the system trusts will do.
    run = *linear(32).run, "--device", address, "--key-file", key
    result = ferrule(*run, status=3, env={"SSL_CERT_FILE": str(pem)})
    assert "didn't prove that it holds the key" in result.stderr
    assert b"FRPC" not in process.stdout.read()


def test_a_client_without_the_key_or_tls_1_3_is_told_nothing(serve, serves):
    server = serve()
    assert speak(server, NEXT_VERSION) == b""
    assert speak(server, NEXT_VERSION, "-tls1_2", *shared_key(server.key)) == b""
    with socket.create_connection(("127.0.0.1", server.port)) as plain:
        plain.sendall(NEXT_VERSION)
        server.wait_for("didn't prove that it holds the key", 3)
    assert serves(server)


def test_another_protocol_version(ferrule, serve, serves, impostor, linear):
    server = serve()
    assert speak(server, NEXT_VERSION, *shared_key(server.key)) == b"FRPC\1\0\0\0"
    server.wait_for("it speaks protocol version 2, and this program version 1")
    assert serves(server)

    address, _ = impostor(NEXT_VERSION, "-nocert", *shared_key(server.key))
    result = ferrule(*linear(32).run, "--device", address, "--key-file", server.key, status=3)
    assert "it speaks protocol version 2, and this program version 1" in result.stderr


def test_nothing_listening(ferrule, linear, tmp_path):
    (tmp_path / "key").write_text("0123456789abcdef" * 4)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        run = *linear(32).run, "--device", address, "--key-file", tmp_path / "key"
        assert f"cannot connect to {address}: Connection refused" in ferrule(*run, status=3).stderr


def test_a_bundle_for_other_hardware(ferrule, serve, serves, linear):
    server = serve(board=())
    # First the worker refuses it. Then the server knows its hardware, and the client does.
    for _ in range(2):
        result = ferrule(*linear(32, "--target", "small").run, *server.options, status=2)
        assert "with lanes = 8, but the device has 16" in result.stderr
        assert serves(server)
    assert server.log.read_text().count("lanes = 8") == 1


def test_too_little_dma_memory(ferrule, serve, serves, linear):
    server = serve(board=("--dma-mib", 1))
    result = ferrule(*linear(1100).run, *server.options, status=3)
    needed, available = map(int, re.findall(r"\d{6,}", result.stderr))
    assert "too little DMA memory" in result.stderr
    assert 1100 * 1100 <= needed < 1.2 * 1100 * 1100
    assert available == 1 << 20
    assert serves(server)


def test_no_room_for_a_bundle(ferrule, launch, native, serves, linear, tmp_path):
    key = tmp_path / "key"
    limited = "sh", "-c", 'trap "" XFSZ; ulimit -f 1000; exec "$@"', "sh"
    server = launch(
        *limited, *native, "serve", "--listen", "127.0.0.1:0", "--key-file", key, key=key
    )
    assert "cannot store the bundle" in ferrule(*linear(1100).run, *server.options, status=3).stderr
    assert serves(server)
