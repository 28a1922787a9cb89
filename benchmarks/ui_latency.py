"""Time clicks in Chromium, on the backorder file with every model trained.

A click is timed in the browser, from the event until the server has finished the page and every
chart on it is rendered.
"""

import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from playwright.sync_api import expect, sync_playwright

from benchmarks.timing import DATA_DIRECTORY
from scrm_core.models.registry import STANDALONE_SPECS
from tests.browser.dashboard import Dashboard, launch_chromium
from tests.browser.servers import spawn_server

MODELS = [name for name in STANDALONE_SPECS if not name.startswith("vote-")] + ["vote-scdg"]
PAGES = (
    "Summary",
    "Worklist",
    "Order",
    "What-if",
    "Data",
    "Train",
    "Compare",
    "Drivers",
    "Workspace",
)
STOPWATCH_SCRIPT = """() => { window.elapsedSeconds = new Promise(resolve => {
    const app = document.querySelector('[data-testid=stApp]');
    let startTime, hasRun;
    for (const type of ['click', 'keydown'])
        addEventListener(type, () => startTime ??= performance.now(), {capture: true, once: true});
    const areChartsRendered = () => [...document.querySelectorAll('[data-testid=stPlotlyChart]')]
        .every(chart => chart.querySelector('.main-svg'));
    const observer = new MutationObserver(() => {
        const isIdle = app.dataset.testScriptState === 'notRunning';
        hasRun ||= !isIdle;
        if (!(hasRun && isIdle && areChartsRendered())) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve((performance.now() - startTime) / 1000));
    });
    observer.observe(app, {attributes: true, childList: true, subtree: true});
}) }"""


def time_interaction(dashboard: Dashboard, interact: Callable[[], object]) -> float:
    """Pause for 0.7 s, call `interact`, and return the seconds until the page is rendered."""
    time.sleep(0.7)
    dashboard.page.evaluate(STOPWATCH_SCRIPT)
    interact()
    return dashboard.page.evaluate(
        "Promise.race([elapsedSeconds, new Promise((_, reject) => setTimeout(reject, 60000))])"
    )


def time_navigation(dashboard: Dashboard, title: str) -> float:
    """Return the seconds to open the page `title` from the sidebar."""
    return time_interaction(dashboard, dashboard.sidebar.get_by_role("link", name=title).click)


def time_model_selection(dashboard: Dashboard, name: str) -> float:
    """Return the seconds to switch to the model `name` in the sidebar."""
    dashboard.sidebar.get_by_role("combobox", name="Model").click()
    dashboard.sidebar.get_by_role("combobox", name="Model").fill(name)
    return time_interaction(
        dashboard, dashboard.page.get_by_role("option", name=re.compile(rf"^{name}( |$)")).click
    )


def print_timing(label: str, seconds: float) -> None:
    """Print `label` and `seconds` as a Markdown row."""
    print(f"| {label} | {seconds:.2f} |", flush=True)


def benchmark_dashboard(dashboard: Dashboard) -> None:
    """Upload, train, and print the latency of each page and of the main controls."""
    print("| Step | Seconds |\n|---|---|")
    start_time = time.perf_counter()
    dashboard.open_path()
    expect(dashboard.charts).to_have_count(3)
    print_timing("First start, demo training included", time.perf_counter() - start_time)
    dashboard.navigate_to("Data")
    dashboard.upload_files(DATA_DIRECTORY / "backorder_train.csv.gz")
    dashboard.expect_text("209,715 rows")
    dashboard.click("Choose models")
    for name in MODELS[1:]:
        dashboard.main.get_by_role("button", name=name, exact=True).click()
    dashboard.click(f"Train {len(MODELS)} models")
    expect(dashboard.main.get_by_text(f"Ready: {len(MODELS)} models")).to_be_visible(
        timeout=600_000
    )

    print_timing("Order, first click after training", time_navigation(dashboard, "Order"))
    for name in [*MODELS[1:], "boosting"]:
        print_timing(f"SHAP and LIME, {name}", time_model_selection(dashboard, name))
    rounds = [[time_navigation(dashboard, title) for title in PAGES] for _ in range(4)]
    for title, (first_seconds, *warm_seconds) in zip(PAGES, zip(*rounds, strict=True), strict=True):
        print_timing(f"{title} page, first visit", first_seconds)
        print_timing(f"{title} page, warm", median(warm_seconds))

    dashboard.navigate_to("Compare")
    slider = dashboard.main.get_by_role("slider")
    for tab_name in (
        "Leaderboard",
        "Confusion",
        "ROC and precision",
        "Radar and bars",
        "Box plots",
    ):
        dashboard.click(tab_name, "tab")
        dashboard.wait_until_idle()
        durations = [
            time_interaction(dashboard, lambda: slider.press("ArrowRight")) for _ in range(3)
        ]
        print_timing(f"Threshold slider, {tab_name}", median(durations))

    dashboard.navigate_to("Worklist")
    dashboard.upload_scoring_file(DATA_DIRECTORY / "backorder_test.csv.gz")
    expect(dashboard.sidebar.get_by_role("combobox", name="Rows")).to_have_value(
        "backorder_test.csv.gz"
    )
    dashboard.wait_until_idle()
    start_time = time.perf_counter()
    dashboard.upload_scoring_file(DATA_DIRECTORY / "backorder_test.csv.gz")
    dashboard.expect_text("0 new")
    print_timing("121,038 rows, from the upload to the worklist", time.perf_counter() - start_time)
    print_timing(
        "Next page of the worklist",
        time_interaction(dashboard, dashboard.main.get_by_role("button", name="Next").click),
    )
    print_timing("Summary of those rows, first visit", time_navigation(dashboard, "Summary"))
    print_timing("What-if page with a supplier delay", time_navigation(dashboard, "What-if"))
    print_timing(
        "Demand surge",
        time_interaction(dashboard, dashboard.main.get_by_role("radio", name="Demand surge").click),
    )
    dashboard.click("Just one", "tab")
    expect(dashboard.get_chart("Response curves")).to_be_visible()
    slider = dashboard.main.get_by_role("slider").first
    durations = [time_interaction(dashboard, lambda: slider.press("ArrowRight")) for _ in range(5)]
    print_timing("One item's control", median(durations))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as directory,
        sync_playwright() as playwright,
        spawn_server(Path(directory, "home"), Path(directory, "log")) as server,
    ):
        benchmark_dashboard(Dashboard(launch_chromium(playwright), server.port))
