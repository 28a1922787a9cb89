"""Drive the dashboard in Chromium, for the browser tests and the benchmarks."""

import json
import shutil
from pathlib import Path

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.browser.servers import TIMEOUT_MS

_CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]
_PROTOCOL = {
    "rerunScript": BackMsg.RERUN_SCRIPT_FIELD_NUMBER,
    "isAutoRerun": ClientState.IS_AUTO_RERUN_FIELD_NUMBER,
    "newSession": ForwardMsg.NEW_SESSION_FIELD_NUMBER,
    "scriptFinished": ForwardMsg.SCRIPT_FINISHED_FIELD_NUMBER,
    "finishedEarly": ForwardMsg.FINISHED_EARLY_FOR_RERUN,
}
_TRACK_RERUNS_SCRIPT = (
    f"({Path(__file__).with_name('track_reruns.js').read_text()})({json.dumps(_PROTOCOL)})"
)
# Evaluated once per animation frame. A widget sends its change from a zero-delay timer, and React
# commits a message after it arrives, so the condition must hold in consecutive frames.
_IS_IDLE_SCRIPT = """counter => {
    const isIdle = window.rerunState === 'finished'
        && document.querySelector('[data-testid=stApp][data-test-script-state=notRunning]')
        && !document.querySelector('[data-testid=stSkeleton]');
    counter.idleFrameCount = isIdle ? counter.idleFrameCount + 1 : 0;
    return counter.idleFrameCount >= 3;
}"""

expect.set_options(timeout=TIMEOUT_MS)


def find_chromium(playwright):
    """Return the path of an installed Chromium or Chrome, or None."""
    names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
    return next(filter(None, map(shutil.which, names)), None)


def launch_chromium(playwright):
    """Return a headless browser with its background networking disabled."""
    return playwright.chromium.launch(
        executable_path=find_chromium(playwright), args=_CHROMIUM_FLAGS
    )


class Dashboard:
    """A page object for one browser tab, with its own cookies. A context manager closes the tab.

    Args:
        browser: A Playwright browser.
        port: The server's port on 127.0.0.1.
        context_options: Passed to `browser.new_page`.

    Attributes:
        base_url: The server's URL, with no trailing slash.
        page: The Playwright page.
        request_urls: Every URL that the page has requested.
        main: The locator of the main area.
        sidebar: The locator of the sidebar.
        grid: The locator of the first data grid in the main area.
        charts: The locator of all Plotly charts in the main area.
    """

    def __init__(self, browser, port, **context_options):
        self.base_url = f"http://127.0.0.1:{port}"
        default_options = {"viewport": {"width": 1440, "height": 1000}}
        self.page = browser.new_page(**default_options | context_options)
        self.page.set_default_timeout(TIMEOUT_MS)
        self.page.add_init_script(_TRACK_RERUNS_SCRIPT)
        self.request_urls = []
        self.page.on("request", lambda request: self.request_urls.append(request.url))
        self.main = self.page.get_by_test_id("stMain")
        self.sidebar = self.page.get_by_test_id("stSidebar")
        self.grid = self.main.get_by_test_id("stDataFrame").first
        self.charts = self.main.locator(".js-plotly-plot")

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.page.close()

    def open_path(self, path=""):
        """Load the URL `path`, which starts a new Streamlit session."""
        self.page.goto(f"{self.base_url}/{path}")

    def sign_in(self, password):
        """Submit `password` in the sign-in form."""
        self.page.get_by_label("Password").fill(password)
        self.page.get_by_role("button", name="Sign in").click()

    def navigate_to(self, title):
        """Click the sidebar's link to the page `title`, and wait until that page is rendered."""
        self.wait_until_idle()
        self.sidebar.get_by_role("link", name=title).click()
        self.wait_until_idle()
        expect(self.main.get_by_role("heading", name=title, exact=True)).to_be_visible()

    def wait_until_idle(self):
        """Wait until no rerun is pending or running, and no widget is still loading its script."""
        self.page.wait_for_function(_IS_IDLE_SCRIPT, arg={"idleFrameCount": 0})

    def expect_text(self, text):
        """Wait until the main area shows `text`, a substring or a pattern, and the page is idle."""
        # `expect` polls at intervals of up to a second, so the rerun is awaited first.
        self.wait_until_idle()
        expect(self.main.get_by_text(text).first).to_be_visible()
        self.wait_until_idle()

    def click(self, name, role="button"):
        """Click the first element that has the ARIA `role` and whose name contains `name`."""
        self.wait_until_idle()
        self.page.mouse.move(0, 0)  # A tooltip under the pointer would cover the target.
        self.page.get_by_role(role, name=name).first.click()

    def select_option(self, label, option):
        """Type `option` in the combobox named `label`, and click the first match."""
        combobox = self.page.get_by_role("combobox", name=label).first
        # The menu closes on any scroll event of an ancestor. A rerun that changes the layout can
        # cause one, and so does scrolling the combobox into view, one frame later.
        self.wait_until_idle()
        combobox.scroll_into_view_if_needed()
        self.wait_until_idle()
        combobox.click()
        expect(combobox).to_have_attribute("aria-expanded", "true")
        combobox.fill(option)
        self.page.get_by_role("option", name=option).first.click()

    def search_for(self, text):
        """Submit `text` in the main area's search box."""
        self.wait_until_idle()
        search_box = self.main.get_by_role("searchbox")
        search_box.fill(text)
        search_box.press("Enter")

    def get_cell(self, text):
        """Return the locator of the first grid cell that contains `text`."""
        return self.main.get_by_test_id("stDataFrame").locator("td", has_text=text).first

    def edit_cell(self, row_text, column_title, option):
        """Select `option` in the column `column_title` of the first row that contains `row_text`.

        The grid is a canvas, so a cell is addressed through the grid's accessibility table. That
        table follows the selection 200 ms late and then focuses its selected cell, which undoes
        any newer selection. Each step therefore waits until the selected cell has the focus.
        """
        self.wait_until_idle()
        row = self.grid.locator("tbody tr", has_text=row_text).first
        expect(row).to_be_attached()
        self.grid.scroll_into_view_if_needed()
        self.grid.get_by_test_id("data-grid-canvas").focus()
        expect(self.grid.locator("td[aria-selected=true]")).to_be_focused()
        column_index = self.grid.locator("th").all_text_contents().index(column_title)
        cell = row.locator("td").nth(column_index)
        cell.focus()
        expect(cell).to_have_attribute("aria-selected", "true")
        cell.press("Enter")
        self.page.get_by_role("option", name=option, exact=True).click()

    def upload_scoring_file(self, path):
        """Upload `path` as this week's file, opening its expander if necessary."""
        self.wait_until_idle()
        if not self.main.locator("input[type=file]").first.locator("..").is_visible():
            self.main.get_by_text("Add this week's file", exact=True).click()
        self.upload_files(path)

    def upload_files(self, *paths):
        """Upload `paths` together through the main area's first file input."""
        self.wait_until_idle()
        self.main.locator("input[type=file]").first.set_input_files(paths)

    def download_file(self, button_name):
        """Click the button `button_name`, and return the path of the downloaded file."""
        with self.page.expect_download() as download:
            self.click(button_name)
        return download.value.path()

    def get_chart(self, description):
        """Return the locator of the first chart whose alternative text contains `description`."""
        return self.main.get_by_label(description).locator(".js-plotly-plot").first

    def get_external_urls(self):
        """Return the requested URLs that are neither the server's nor in-memory data."""
        local_prefixes = (self.base_url, "data:", "blob:")
        return [url for url in self.request_urls if not url.startswith(local_prefixes)]
