"""Kernels are cached where they can be, and only a real compilation is announced."""

import os
import subprocess
import sys

SCRIPT = """
from dasf.utils.progress import listening
from dasf.solver.compiling import announcing_compilation, kernel

@kernel
def double(x):
    return 2 * x

with listening(lambda step: print(step.done, end=" ")), announcing_compilation():
    print(double(21) + double(0.5), end=" ")
"""


def run(folder):
    """Run a kernel installed in `folder`, for a user whose home cannot be written."""
    script, home = folder / "kernels.py", folder / "home"
    if not script.exists():
        script.write_text(SCRIPT)
    home.touch()  # a file in the way stops even the superuser
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    return subprocess.check_output([sys.executable, script], env=environment, text=True).split()


def test_compilation_is_one_stage_and_happens_once(tmp_path):
    assert run(tmp_path) == ["0", "43.0", "1"]
    assert run(tmp_path) == ["43.0"]


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    (tmp_path / "__pycache__").touch()
    assert run(tmp_path) == ["0", "43.0", "1"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_an_empty_cache_file_is_compiled_anew(tmp_path):
    for pattern in ("*.nbi", "*.nbc"):
        run(tmp_path)
        for path in tmp_path.rglob(pattern):
            path.write_bytes(b"")
        assert "43.0" in run(tmp_path)
        assert run(tmp_path) == ["43.0"]
