"""The server's middleware stack, routes and script preloading."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import RedirectResponse
from starlette.routing import Route

from scrm_core.errors import ScrmError
from scrm_core.ui.server.authentication import AuthMiddleware
from scrm_core.ui.server.download_guard import DownloadGuard
from scrm_core.workspace.server_settings import read_server_settings


def build_middleware() -> list[Middleware]:
    """Return the Host header, authentication and download middleware, outermost first.

    Raises:
        SystemExit: If the server settings are invalid, as when the server would listen beyond
            loopback with no password. This holds however the server was started.
    """
    try:
        read_server_settings().validate_address(st.get_option("server.address"))
    except ScrmError as error:
        raise SystemExit(f"scrm: {error}") from None
    # Streamlit validates the Host header only for its WebSocket. This covers every request.
    allowed_hosts = [
        f"[{host}]" if ":" in host else host for host in st.get_option("server.allowedHosts")
    ]
    return [
        Middleware(TrustedHostMiddleware, allowed_hosts=allowed_hosts),
        Middleware(AuthMiddleware, settings=read_server_settings()),
        Middleware(DownloadGuard),
    ]


def preload_scripts() -> None:
    """Make the browser fetch Streamlit's chart and table scripts immediately.

    Streamlit would request them only with the first chart or table. This way they load while the
    server imports the library.
    """
    script_directory = Path(st.__file__).parent / "static" / "static" / "js"
    script_paths = (
        path
        for name in ("PlotlyChart", "DataFrame")
        for path in script_directory.glob(f"{name}.*.js")
    )
    import_statements = "".join(f'import("./static/js/{path.name}");' for path in script_paths)
    st.html(f"<script>{import_statements}</script>", unsafe_allow_javascript=True)


def build_root_redirect(path: str) -> Route:
    """Return a route that redirects `path`, the default page's name, to the root URL.

    Streamlit serves the default page only at `/`, and reports its named URL as not found.
    """
    return Route(path, lambda request: RedirectResponse("./"))
