import pytest
from jupyter_client.manager import start_new_kernel

from memfront.report.kernels import own_kernel

HOSTILE = "text.usetex: True\naxes.facecolor: red\nxtick.color: red\nsavefig.dpi: 10\n"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """Runs code in a real kernel, as a person or as a batch. Gives the displays that it sent.

    The kernel's user has a matplotlibrc of their own.
    """
    folder = tmp_path_factory.mktemp("kernel")
    (folder / "matplotlibrc").write_text(HOSTILE)
    with own_kernel({"MEMFRONT_CACHE": str(folder / "cache")}):
        manager, client = start_new_kernel(startup_timeout=180, cwd=str(folder))

    def run(code, person=False):
        sent = []
        reply = client.execute_interactive(
            code, allow_stdin=person, output_hook=sent.append, timeout=180
        )
        assert reply["content"]["status"] == "ok", reply["content"]
        assert not [message for message in sent if message["msg_type"] == "stream"]
        return [m["content"]["data"] for m in sent if m["msg_type"].endswith("display_data")]

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)
