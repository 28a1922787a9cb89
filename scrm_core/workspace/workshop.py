"""A private temporary workspace for each visitor, cloned from one with pretrained demos."""

import shutil
import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from scrm_core.errors import WorkspaceError
from scrm_core.forecasting.aggregation import build_demand
from scrm_core.forecasting.forecast import forecast
from scrm_core.forecasting.sales_lines import suggest_choices
from scrm_core.tables.demos.registry import DEMOS
from scrm_core.workspace.catalog import clone_workspace
from scrm_core.workspace.demos import get_or_add_demo, train_demo
from scrm_core.workspace.quota import Quota
from scrm_core.workspace.workspace import Workspace

MAX_VISITORS = 200
RETENTION_HOURS = 24
# The name stays across workspace formats, so that earlier visitors' workspaces are migrated and
# still expire. A clone of an earlier format's demo catalog is migrated when it is opened.
_DIRECTORY_NAME = "workshop-1"


class Workshop:
    """The visitors' workspaces, all within one subdirectory of `workspace_directory`.

    The operator's workspace in `workspace_directory` itself is never opened.
    """

    def __init__(self, workspace_directory: Path) -> None:
        self._directory = workspace_directory.expanduser().resolve() / _DIRECTORY_NAME
        self._base_directory = self._directory / "ready"
        self._visitors_directory = self._directory / "visitors"
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(self._directory / "lock")

    def prepare_demos(self, on_demo: Callable[[str], object] = lambda title: None) -> None:
        """Delete expired workspaces, and build the base workspace of demos if it is missing.

        Args:
            on_demo: Called with each demo's title before that demo is built.
        """
        with self._lock:
            self._delete_expired_workspaces()
            if self._base_directory.exists():
                return
            shutil.rmtree(self._directory / "unfinished", ignore_errors=True)
            workspace = Workspace(self._directory / "unfinished")
            # The order is reversed because the dashboard selects the newest run by default.
            for demo_name, (title, _) in reversed(DEMOS.items()):
                on_demo(title)
                (_forecast_demo if demo_name == "sales" else train_demo)(workspace, demo_name)
            workspace.home.rename(self._base_directory)

    def open_workspace(self, visitor_id: str) -> Workspace:
        """Open the workspace of `visitor_id`, creating it if necessary, and postpone its expiry.

        Raises:
            WorkspaceError: The visitor is new, and `MAX_VISITORS` workspaces exist.
        """
        # `visitor_id` comes from a cookie, so it is hashed to prevent path traversal.
        directory = self._visitors_directory / sha256(visitor_id.encode()).hexdigest()[:32]
        with self._lock:
            self.prepare_demos()
            if not directory.exists():
                if len(list(self._visitors_directory.glob("*"))) >= MAX_VISITORS:
                    raise WorkspaceError("The workshop is full. Ask its presenter for a place.")
                clone_workspace(self._base_directory, directory)
            directory.touch()
        return Workspace(directory, Quota())

    def _delete_expired_workspaces(self) -> None:
        for directory in self._visitors_directory.glob("*"):
            if time.time() - directory.stat().st_mtime > RETENTION_HOURS * 3600:
                shutil.rmtree(directory)


def _forecast_demo(workspace: Workspace, demo_name: str) -> None:
    entry = get_or_add_demo(workspace, demo_name)
    table = workspace.tables.open(entry)
    choices = suggest_choices(table)
    assert choices
    workspace.forecasts.add(entry, choices, forecast(build_demand(table, choices), choices.horizon))
