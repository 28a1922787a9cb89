"""Time training, the worklist and streamed scoring on 1, 10 and 100 × 45,000 simulated shipments.

The largest table then goes through the dashboard, whose pages are timed.
"""

import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from benchmarks.timing import run_scrm
from benchmarks.ui_latency import PAGES, time_navigation
from tests.browser.dashboard import Dashboard, launch_chromium
from tests.browser.servers import spawn_server

ROW_COUNTS = (45_000, 450_000, 4_500_000)


def write_files(directory: Path, row_count: int) -> None:
    """Write `history.csv`, with the target, and `new.csv`, without; each has `row_count` rows."""
    import pyarrow as pa
    import pyarrow.csv

    from scrm_core.tables.demos.shipments import simulate_shipments

    scoring_frame = simulate_shipments(row_count, seed=12).drop(
        columns=["EXPORT_YN", "EXPORT_CNTRY"]
    )
    for name, frame in (
        ("history", simulate_shipments(row_count, seed=11)),
        ("new", scoring_frame),
    ):
        write_options = pa.csv.WriteOptions(quoting_style="none")
        pa.csv.write_csv(pa.Table.from_pandas(frame), directory / f"{name}.csv", write_options)


def benchmark_commands(directory: Path, row_count: int) -> None:
    """Print the seconds and peak memory of the commands on the files in `directory`."""
    training_result = run_scrm("train", directory / "history.csv", "--target", "EXPORT_YN")
    run_id, scoring_path, output_path = (
        training_result.output["run"],
        directory / "new.csv",
        directory / "out.csv",
    )
    worklist_result = run_scrm("worklist", scoring_path, "--run", run_id, "--out", output_path)
    scoring_result = run_scrm("score", run_id, scoring_path, "--out", output_path)
    values = [
        training_result.seconds,
        worklist_result.seconds,
        training_result.seconds + worklist_result.seconds,
    ]
    values += [
        max(training_result.peak_memory_gb, worklist_result.peak_memory_gb),
        scoring_result.seconds,
        scoring_result.peak_memory_gb,
    ]
    print(f"| {row_count:,} |", *(f"{value:.3g} |" for value in values), flush=True)


def benchmark_pages(directory: Path) -> None:
    """Upload the files in `directory`, and print page latencies and the server's peak memory."""
    with (
        sync_playwright() as playwright,
        spawn_server(directory / "pages", directory / "log") as server,
    ):
        dashboard = Dashboard(launch_chromium(playwright), server.port)
        dashboard.open_path()
        expect(dashboard.charts).to_have_count(3)
        dashboard.navigate_to("Data")
        start_time = time.perf_counter()
        dashboard.upload_files(directory / "history.csv")
        dashboard.expect_text("SCRM will predict EXPORT_YN")
        dashboard.click("Choose models")
        dashboard.click("Train 1 model")
        dashboard.expect_text("Ready: 1 model")
        dashboard.navigate_to("Worklist")
        dashboard.expect_text("to act on")
        print(f"Upload to the test rows' worklist: {time.perf_counter() - start_time:.0f} s")
        start_time = time.perf_counter()
        dashboard.upload_scoring_file(directory / "new.csv")
        expect(dashboard.sidebar.get_by_role("combobox", name="Rows")).to_have_value("new.csv")
        dashboard.wait_until_idle()
        print(f"Upload of the new rows to their worklist: {time.perf_counter() - start_time:.0f} s")
        payload_lengths = [0]
        cdp_session = dashboard.page.context.new_cdp_session(dashboard.page)
        cdp_session.send("Network.enable")
        cdp_session.on(
            "Network.webSocketFrameReceived",
            lambda event: payload_lengths.append(len(event["response"]["payloadData"])),
        )
        rounds = [[time_navigation(dashboard, title) for title in PAGES] for _ in range(2)]
        for title, first_seconds, warm_seconds in zip(PAGES, *rounds, strict=True):
            print(f"| {title} | {first_seconds:.2f} | {warm_seconds:.2f} |")
        print(f"Largest message to the browser: {max(payload_lengths) * 0.75 / 1e3:.0f} kB")
        process_status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak_memory_kb = int(process_status.partition("VmHWM:")[2].split()[0])
        print(f"The server's peak memory: {peak_memory_kb / 1e6:.2f} GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCRM_HOME"] = f"{directory}/home"
        print("| Rows | Train, s | Worklist, s | Both, s | GB | Score, s | GB |")
        for row_count in ROW_COUNTS:
            # A separate process keeps this memory out of the commands' peak.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_files, Path(directory), row_count).result()
            benchmark_commands(Path(directory), row_count)
        benchmark_pages(Path(directory))
