"""Load-test a workshop: 20 visitors click every ten seconds while another trains 30 models.

In a real workshop the browsers run on the visitors' computers, and twenty of them need more than
two cores. So two visitors use Chromium, timed until their charts are rendered. The others send the
same WebSocket messages, timed until the whole page has arrived. An optional argument sets the
number that use Chromium.
"""

import random
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from benchmarks.ui_latency import STOPWATCH_SCRIPT
from tests.browser.dashboard import Dashboard, launch_chromium
from tests.browser.servers import spawn_server

VISITOR_COUNT, SECONDS_BETWEEN_CLICKS, ROUND_COUNT = 20, 10, 15
PAGES = ("Summary", "Worklist", "Order", "What-if", "Data", "Train", "Compare", "Drivers")
CLICK_SCRIPT = f"""title => {{
    ({STOPWATCH_SCRIPT})();
    elapsedSeconds.then(seconds => (window.measurements ??= []).push(
        [seconds, document.querySelectorAll('[data-testid=stAlertContentError]').length]));
    [...document.querySelectorAll('[data-testid=stSidebarNavLink]')]
        .find(link => link.textContent.endsWith(title)).click();
}}"""


class BrowserVisitor:
    """A visitor in Chromium. The constructor waits for the first page of `dashboard`."""

    def __init__(self, dashboard: Dashboard) -> None:
        self.dashboard = dashboard
        dashboard.open_path()
        expect(dashboard.charts).to_have_count(3)

    def click(self, title: str) -> None:
        """Start opening the page `title`, without waiting for it."""
        self.dashboard.page.evaluate(CLICK_SCRIPT, title)

    def get_measurements(self) -> list[tuple[float, int]]:
        """Return the seconds and the error count of each finished click."""
        return self.dashboard.page.evaluate("window.measurements")


class WebSocketVisitor:
    """A visitor with no browser, on the server at `port`. `exit_stack` closes its connection."""

    def __init__(self, port: int, exit_stack: ExitStack) -> None:
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}", headers={"Accept": "text/html"}
        )
        with urllib.request.urlopen(request) as response:
            cookies = "; ".join(
                header.partition(";")[0] for header in response.headers.get_all("Set-Cookie")
            )
        url = f"ws://127.0.0.1:{port}/_stcore/stream"
        self._socket = exit_stack.enter_context(
            connect(url, additional_headers={"Cookie": cookies}, max_size=None, proxy=None)
        )
        self._executor = exit_stack.enter_context(ThreadPoolExecutor(1))
        self._futures: list[Future[tuple[float, int]]] = []
        self._page_hashes: dict[str, str] = {}
        self._open_page("", time.perf_counter())

    def click(self, title: str) -> None:
        """Start opening the page `title`, without waiting for it."""
        self._futures.append(self._executor.submit(self._open_page, title, time.perf_counter()))

    def get_measurements(self) -> list[tuple[float, int]]:
        """Wait for all clicks, and return the seconds and the error count of each."""
        return [future.result() for future in self._futures]

    def _open_page(self, title: str, start_time: float) -> tuple[float, int]:
        request, error_count, headings = BackMsg(), 0, []
        request.rerun_script.page_script_hash = self._page_hashes.get(title, "")
        self._socket.send(request.SerializeToString())
        while not (message := ForwardMsg.FromString(self._socket.recv(90))).HasField(
            "script_finished"
        ):
            self._page_hashes |= {
                page.page_name: page.page_script_hash for page in message.navigation.app_page_hashes
            }
            error_count += message.delta.new_element.alert.format == Alert.ERROR
            headings.append(message.delta.new_element.heading.body)
        return time.perf_counter() - start_time, error_count + (title not in headings)


def run_load_test(visitors: list[BrowserVisitor | WebSocketVisitor], trainer: Dashboard) -> None:
    """Print the click latencies of `visitors` while `trainer` trains 30 models."""
    trainer.navigate_to("Train")
    trainer.click("The shipment study")
    trainer.click("Train 30 models")
    trainer.expect_text("You can leave this page")
    choose_page, current_pages, start_time = (
        random.Random(0).choice,
        ["Summary"] * VISITOR_COUNT,
        time.perf_counter(),
    )
    for click_index in range(ROUND_COUNT * VISITOR_COUNT):
        time.sleep(
            max(
                0,
                start_time
                + click_index * SECONDS_BETWEEN_CLICKS / VISITOR_COUNT
                - time.perf_counter(),
            )
        )
        visitor_index = click_index % VISITOR_COUNT
        current_pages[visitor_index] = choose_page(
            [title for title in PAGES if title != current_pages[visitor_index]]
        )
        visitors[visitor_index].click(current_pages[visitor_index])
        if click_index % VISITOR_COUNT == 0 and trainer.main.get_by_text("Ready: 3").count():
            print(f"Training ended after {time.perf_counter() - start_time:.0f} s")
    time.sleep(SECONDS_BETWEEN_CLICKS)
    print("| Visitors | Clicks | Errors | Median, s | 95%, s | Slowest, s |")
    for title, visitor_type in (("All", object), ("In Chromium", BrowserVisitor)):
        seconds, error_counts = np.concatenate(
            [
                visitor.get_measurements()
                for visitor in visitors
                if isinstance(visitor, visitor_type)
            ]
        ).T
        cells = (f"{quantile:.2f} |" for quantile in np.quantile(seconds, [0.5, 0.95, 1]))
        print(f"| {title} | {len(seconds)} | {error_counts.sum():.0f} |", *cells)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as directory,
        sync_playwright() as playwright,
        spawn_server(Path(directory, "home"), Path(directory, "log"), "--workshop") as server,
        ExitStack() as exit_stack,
    ):
        browser, viewport = launch_chromium(playwright), {"width": 1280, "height": 720}
        browser_count = int(sys.argv[1]) if sys.argv[1:] else 2
        trainer, *browser_visitors = (
            BrowserVisitor(Dashboard(browser, server.port, viewport=viewport))
            for _ in range(browser_count + 1)
        )
        run_load_test(
            [
                *browser_visitors,
                *(
                    WebSocketVisitor(server.port, exit_stack)
                    for _ in range(VISITOR_COUNT - browser_count)
                ),
            ],
            trainer.dashboard,
        )
        print("Tracebacks in the log:", Path(directory, "log").read_text().count("Traceback"))
