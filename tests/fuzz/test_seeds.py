import subprocess

import pytest

from tests.fuzz.seeds import SEEDS, write_seeds


@pytest.mark.slow
def test_each_reader_accepts_its_seeds(build_dir, tmp_path):
    """Mutations of a seed that is refused would seldom get any further."""
    write_seeds(tmp_path, build_dir)
    for reader in SEEDS:
        seeds = [path.name for path in (tmp_path / reader).iterdir()]
        assert seeds, reader
        command = build_dir / "tests/fuzzer", f"--reader={reader}", "--no-refusals", *seeds
        result = subprocess.run(command, cwd=tmp_path / reader, capture_output=True, check=False)
        assert result.returncode == 0, result.stderr[-2000:].decode()
