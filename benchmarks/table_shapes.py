"""Time every page, tab and command on four shapes of simulated table, and time start-up."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, Locator, expect, sync_playwright

import scrm_core
from benchmarks.timing import run_scrm
from benchmarks.ui_latency import PAGES as BASE_PAGES
from benchmarks.ui_latency import time_interaction, time_navigation
from scrm_core.tables.demos.stock import simulate_stock
from tests.browser.dashboard import Dashboard, launch_chromium
from tests.browser.servers import SCRM_EXECUTABLE, spawn_server

PAGES = (*BASE_PAGES, "Lab", "Studies", "Demand")
SALES_SHAPES = {
    "500 rows": (10, 50),
    "200,000 rows": (4000, 50),
    "300 columns": (1000, 299),
    "50,000 labels": (50_000, 26),
}


def make_tables() -> dict[str, pd.DataFrame]:
    """Return four simulated stock tables, keyed by a description of their shape."""
    rng = np.random.default_rng(21)
    small_frame = simulate_stock(20_000, 23)
    large_frame = simulate_stock(150_000, 24)
    noise = rng.lognormal(size=(len(small_frame), 300 - small_frame.shape[1])).round(2)
    return {
        "500 rows": pd.concat(
            [small_frame[small_frame["backorder"] == "Yes"].head(50), small_frame.tail(450)]
        ),
        "200,000 rows": simulate_stock(200_000, 22),
        "300 columns": small_frame.join(pd.DataFrame(noise).add_prefix("measure ")),
        "50,000 labels": large_frame.assign(
            supplier=[f"Firm {index}" for index in rng.permutation(len(large_frame)) % 50_000]
        ),
    }


def time_controls(dashboard: Dashboard, view_name: str) -> dict[str, float]:
    """Return the seconds of one change to each widget outside a form, keyed by view and label."""
    time.sleep(0.5)  # The browser loads the script of a widget type on first use.
    durations, live_selector = {}, ":visible:not([data-testid=stForm] *)"
    for test_id, get_action in ACTION_GETTERS.items():
        widgets, index = dashboard.main.locator(f"[data-testid={test_id}]{live_selector}"), 0
        while index < widgets.count():
            widget = widgets.nth(index)
            label = widget.inner_text().partition("\n")[0]
            if action := get_action(widget):
                durations[f"{view_name}: {label}"] = time_interaction(dashboard, action)
            index += 1
    return durations


def get_button_action(group: Locator) -> Callable[[], None] | None:
    """Return a function that clicks an unselected button of `group`, or None if it has none."""
    unselected_buttons = group.locator("button[aria-checked=false], button[aria-pressed=false]")
    return unselected_buttons.first.click if unselected_buttons.count() else None


def get_menu_action(menu: Locator) -> Callable[[], None] | None:
    """Open `menu`, and return a function that clicks an unselected option.

    With fewer than two unselected options, close the menu and return None.
    """
    menu.get_by_role("combobox").click()
    time.sleep(0.3)
    if (unselected_options := menu.page.get_by_role("option", selected=False)).count() > 1:
        return unselected_options.first.click
    menu.page.keyboard.press("Escape")
    return None


def get_slider_action(slider: Locator) -> Callable[[], None] | None:
    """Return a function that moves `slider` one step right, or None if it is disabled."""
    handle = slider.get_by_role("slider")
    return partial(handle.press, "ArrowRight") if handle.is_enabled() else None


ACTION_GETTERS = {
    "stSlider": get_slider_action,
    "stSelectbox": get_menu_action,
    "stButtonGroup": get_button_action,
    "stCheckbox": lambda switch: switch.locator("label").first.click,
}


def time_pages(dashboard: Dashboard, csv_path: Path) -> dict[str, float]:
    """Upload and train on `csv_path`; return the seconds of first visits, which are the slowest."""
    dashboard.navigate_to("Data")
    dashboard.upload_files(csv_path)
    dashboard.expect_text(f"{csv_path.name} has")
    dashboard.click("Choose models")
    dashboard.click("Train 1 model")
    dashboard.expect_text("Ready: 1 model")
    durations = {}
    for title in PAGES:
        durations[title] = time_navigation(dashboard, title)
        durations |= time_controls(dashboard, title) if title != "Data" else {}
        unselected_tabs = dashboard.main.get_by_role("tab", selected=False).all_inner_texts()
        for name in (
            tab_name
            for tab_name in unselected_tabs
            if tab_name not in ("Query a database", "Try a demo")
        ):
            durations[f"{title}: {name}"] = time_interaction(
                dashboard, dashboard.main.get_by_role("tab", name=name).click
            )
            if title in ("Worklist", "What-if", "Compare"):
                durations |= time_controls(dashboard, f"{title}: {name}")
        expect(dashboard.main.get_by_test_id("stAlertContentError")).to_have_count(0, timeout=500)
    # The Data page comes last, because its controls change the question.
    dashboard.navigate_to("Data")
    return durations | time_controls(dashboard, "Data")


def time_commands(csv_path: Path) -> dict[str, float]:
    """Return the seconds of each command on `csv_path`, as a whole process."""
    training_result = run_scrm("train", csv_path)
    run_id, output_path = training_result.output["run"], csv_path.with_name("out.csv")
    arguments_by_command = {
        "inspect": (csv_path,),
        "select": (csv_path, "--swarm-iterations", 0),
        "score": (run_id, csv_path, "--out", output_path),
        "explain": (run_id, csv_path, "--row", 3),
        "whatif": (run_id, csv_path, "--delay", 7),
        "recommend": (run_id, csv_path, "--out", output_path),
        "worklist": (csv_path, "--run", run_id, "--out", output_path.with_suffix(".xlsx")),
        "report": (run_id, "--out", output_path.with_suffix(".html")),
    }
    durations = {"train": training_result.seconds} | {
        name: run_scrm(name, *arguments).seconds for name, arguments in arguments_by_command.items()
    }
    return {f"scrm {name}": seconds for name, seconds in durations.items()}


def time_forecast(csv_path: Path, shape: str) -> dict[str, float]:
    """Write weekly sales of `shape` to `csv_path`, and return the seconds of `scrm forecast`."""
    item_count, week_count = SALES_SHAPES[shape]
    dates = pd.date_range("2021-01-04", periods=week_count, freq="7D").strftime("%Y-%m-%d")
    sales = pd.DataFrame(
        np.random.default_rng(25).poisson(4, (item_count, week_count)), columns=dates
    )
    sales.rename("item {}".format).to_csv(csv_path, index_label="item")
    options = ("--every", "week", "--horizon", 4, "--out", csv_path.with_name("out.csv"))
    return {"scrm forecast": run_scrm("forecast", csv_path, *options).seconds}


def time_library_calls(csv_path: Path) -> dict[str, float]:
    """Return the seconds of each main library function on `csv_path`."""
    durations = {}

    def record_duration(function: Callable[..., object], *arguments: object) -> object:
        start_time = time.perf_counter()
        result = function(*arguments)
        durations[f"{function.__name__}()"] = time.perf_counter() - start_time
        return result

    table = record_duration(scrm_core.read_table, csv_path)
    run = record_duration(scrm_core.train, table)
    record_duration(scrm_core.score, run, table)
    record_duration(scrm_core.explain, run, table, 3)
    record_duration(scrm_core.recommend, record_duration(scrm_core.worklist, run, table))
    return durations


def time_startup(browser: Browser, directory: Path) -> list[str]:
    """Start a server, and return the formatted times to the headline and to the charts.

    The browser is already running, with an empty cache.
    """
    page, durations = browser.new_page(), []
    start_time = time.perf_counter()
    with page, spawn_server(directory / "home", directory / "log") as server:
        page.goto(f"http://127.0.0.1:{server.port}")
        for selector, min_count in (("h3", 1), (".js-plotly-plot .svg-container", 3)):
            page.wait_for_function(f"document.querySelectorAll('{selector}').length >= {min_count}")
            durations.append(f"{time.perf_counter() - start_time:.1f} s")
    return durations


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name, sync_playwright() as playwright:
        directory, browser, durations_by_shape = (
            Path(directory_name),
            launch_chromium(playwright),
            {},
        )
        start_time = time.perf_counter()
        subprocess.run([SCRM_EXECUTABLE, "--help"], check=True, capture_output=True)
        print(f"scrm --help: {time.perf_counter() - start_time:.2f} s")
        for start_label in ("The first", "A later", "A later", "A later"):
            print(
                f"{start_label} start, to the headline and the charts:",
                *time_startup(browser, directory),
            )
        os.environ["SCRM_HOME"] = str(directory / "commands")
        for title, frame in make_tables().items():
            frame.to_csv(csv_path := directory / f"{title}.csv", index=False)
            with spawn_server(directory / "home", directory / "log") as server:
                (dashboard := Dashboard(browser, server.port)).open_path()
                durations_by_shape[title] = time_pages(dashboard, csv_path)
                dashboard.page.close()
            durations_by_shape[title] |= (
                time_commands(csv_path)
                | time_library_calls(csv_path)
                | time_forecast(directory / "sales.csv", title)
            )
        print(pd.DataFrame(durations_by_shape).round(2).to_string())
