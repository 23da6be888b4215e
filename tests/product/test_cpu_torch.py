"""How `make` gets the CPU build of torch, against an index on loopback."""

import functools
import os
import socket
import subprocess
import sys
import threading
import venv
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a CUDA default")


@pytest.fixture
def install(root, tmp_path):
    """Runs the script in a new environment, whose pip knows no other source. Gives what it said."""
    venv.create(tmp_path / "venv", with_pip=True)
    variables = {name: value for name, value in os.environ.items() if "PIP_" not in name}
    variables |= {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    variables |= {"PYTHONPATH": "", "no_proxy": "127.0.0.1"}

    def run(index):
        command = [tmp_path / "venv/bin/python", root / "cpu_torch.py", index]
        return subprocess.check_output(command, env=variables, text=True)

    return run


def test_it_takes_the_cpu_build_once_unless_told_not_to(install, root, tmp_path):
    pins = dict(line.split("==") for line in (root / "constraints.txt").open() if "==" in line)
    name = f"torch-{pins['torch'].strip()}+cpu"
    (tmp_path / "index/torch").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / f"index/torch/{name}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("torch/__init__.py", "")
        about = f"Metadata-Version: 2.1\nName: torch\nVersion: {name[6:]}\nRequires-Dist: absent\n"
        wheel.writestr(f"{name}.dist-info/METADATA", about)
        wheel.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{name}.dist-info/RECORD", "")
    files = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        index = f"http://127.0.0.1:{server.server_port}"
        said = [install(given) for given in ("", index, index)]
        server.shutdown()
    assert said[0] == said[2] == "" and f"Successfully installed {name}" in said[1]


def test_an_index_that_never_answers_is_given_up(install):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        said = install(f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert "cannot be reached. Going on in the usual way" in said
