"""`scrm app`: start the dashboard."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from scrm_core.cli.options import ClusterOption
from scrm_core.cli.parameters import make_parameter, parse_port
from scrm_core.imports import import_without_gc
from scrm_core.workspace.quota import Quota
from scrm_core.workspace.server_settings import read_server_settings

_ROOT_DIRECTORY = Path(__file__).parents[3]
_INSTALLED_SCRIPT = _ROOT_DIRECTORY / "scrm_dashboard" / "app.py"
_CHECKOUT_SCRIPT = _ROOT_DIRECTORY / "app.py"
_WILDCARD_ADDRESSES = ("0.0.0.0", "::")


def run_command(
    *,
    port: Annotated[
        int | None, make_parameter("PORT", "default: 8501, or the next free one", parse=parse_port)
    ] = None,
    host: Annotated[
        str, make_parameter("ADDRESS", "any beyond this computer needs SCRM_PASSWORD")
    ] = "127.0.0.1",
    workshop: Annotated[
        bool, Parameter(help="give each visitor a private scratch workspace over ready demos")
    ] = False,
    no_browser: Annotated[bool, Parameter(help="only print the address")] = False,
    cluster_address: ClusterOption = None,
) -> None:
    """Run the Streamlit server until it is stopped.

    Raises:
        ScrmError: `host` needs a password, or the password is too short.
    """
    read_server_settings().validate_address(host)
    streamlit_options = {"server.address": host}
    if port:
        streamlit_options["server.port"] = str(port)
    if no_browser:
        streamlit_options["server.headless"] = "true"
    if read_server_settings().password:
        # A page loaded through DNS rebinding has no session cookie, so the password stops it too.
        streamlit_options["server.allowedHosts"] = "*"
    if host in _WILDCARD_ADDRESSES:
        # Streamlit would otherwise query an external service for this machine's IP address.
        streamlit_options["browser.serverAddress"] = "localhost"
    # The idle OpenMP threads of torch and scikit-learn busy-wait, which slows the other's calls.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if cluster_address:
        os.environ["SCRM_CLUSTER"] = cluster_address
    if workshop:
        _prepare_workshop()
        streamlit_options["server.maxUploadSize"] = str(Quota.max_file_megabytes)
    script_path = _INSTALLED_SCRIPT if _INSTALLED_SCRIPT.exists() else _CHECKOUT_SCRIPT
    flags = [f"--{name}={value}" for name, value in streamlit_options.items()]
    import_without_gc("streamlit.web.cli").main(["run", str(script_path), *flags], "streamlit")


def _prepare_workshop() -> None:
    os.environ |= {"SCRM_WORKSHOP": "1", "SCRM_FILE_MB": str(Quota.max_file_megabytes)}
    # Training uses half the cores, so that the visitors' pages stay responsive.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // 2)))
    # These modules read the variables above, and `main` would resolve lazy imports too early.
    from scrm_core.workspace.workshop import Workshop
    from scrm_core.workspace.workspace import get_default_workspace_directory

    Workshop(get_default_workspace_directory()).prepare_demos(
        lambda title: print(f"Preparing {title}…", file=sys.stderr)
    )
