"""The built wheel, in an environment that cannot import from the checkout."""

import json
import subprocess
import sys
import sysconfig

from playwright.sync_api import expect

from scrm_core.tables.demos.stock import simulate_stock
from tests.browser.dashboard import Dashboard
from tests.browser.servers import spawn_server
from tests.conftest import ROOT


def test_wheel_provides_commands_and_every_page(browser, tmp_path, monkeypatch):
    def run_command(*command):
        return subprocess.run(
            command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    monkeypatch.delenv("PYTHONPATH", raising=False)
    # The wheel is built from the source archive, as for a release.
    run_command(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    run_command(sys.executable, "-m", "venv", "--without-pip", "clean")
    python_path, scrm_path = tmp_path / "clean/bin/python", tmp_path / "clean/bin/scrm"
    (wheel_path,) = tmp_path.glob("*.whl")
    run_command(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python_path,
        "install",
        "--no-deps",
        "--no-index",
        wheel_path,
    )
    # Reusing this environment's libraries saves minutes. Python does not process the .pth files
    # of a directory that is added this way, so the editable install stays invisible.
    (site_packages,) = tmp_path.glob("clean/lib/*/site-packages")
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(site_packages) in run_command(
        python_path, "-c", "import scrm_core; print(scrm_core.__file__)"
    )

    simulate_stock(4000).to_csv(tmp_path / "stock.csv", index=False)
    training_output = json.loads(
        run_command(scrm_path, "train", "stock.csv", "--target", "backorder", "--json")
    )
    assert training_output["models"]["boosting"]["roc_auc"] > 0.8
    with (
        spawn_server(tmp_path / "home", tmp_path / "log", executable=scrm_path) as server,
        Dashboard(browser, server.port) as dashboard,
    ):
        dashboard.open_path()
        dashboard.expect_text("expect about")
        expect(dashboard.page.get_by_test_id("stSidebarLogo")).to_be_visible()
        expect(dashboard.page.locator("html")).to_have_css("font-size", "15px")
        for page_path in sorted((ROOT / "pages").glob("*.py")):
            dashboard.navigate_to(page_path.stem.capitalize())
            expect(dashboard.page.get_by_text("Something went wrong")).to_have_count(0)
    assert "Traceback" not in server.log_path.read_text()
