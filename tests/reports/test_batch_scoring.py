"""Chunked scoring of a file gives the same result as scoring it in memory."""

import gzip
import tracemalloc
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from python_calamine import CalamineWorkbook

import scrm_core
from scrm_core import AmbiguousError, ReadOptions, ScrmError
from scrm_core.reports import score_formats
from scrm_core.tables import chunks
from scrm_core.tables.demos.stock import simulate_stock


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 30_000)


@pytest.fixture(scope="module")
def stock_frame():
    frame = simulate_stock(1500, seed=4).drop(columns="backorder")
    return frame.assign(
        remark=np.resize(["", 'a "long"\nremark, in; two lines', "café"], len(frame))
    )


def assert_chunked_matches_in_memory(run, path, options=None):
    """Score `path` in several chunks, compare with in-memory scoring, and return the output."""
    result = scrm_core.score_to_file(run, path, path.with_name("out.csv"), options=options)
    actual = pd.read_csv(path.with_name("out.csv"))
    expected = scrm_core.score(run, path, options=options)
    assert len(list(chunks.iterate_chunks(path, options or ReadOptions()))) > 2
    assert result.band_counts == expected["band"].value_counts().to_dict()
    np.testing.assert_allclose(actual["risk"], expected["risk"], rtol=1e-12)
    return actual


CSV_ENCODERS = {
    "plain": lambda frame: frame.to_csv(index=False).encode(),
    "european": lambda frame: frame.to_csv(sep=";", decimal=",").encode("cp1252", "replace"),
    "excel": lambda frame: frame.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "old mac": lambda frame: (
        frame.drop(columns="remark").to_csv(index=False, lineterminator="\r").encode()
    ),
    "gzip": lambda frame: gzip.compress(frame.to_csv(index=False).encode()),
    "title and foot": lambda frame: (
        f"Stock report\n\n{frame.to_csv(index=False)}\n(1500 rows)\n".encode()
    ),
    "inches": lambda frame: frame.to_csv(index=False).replace("café", '12" pipe').encode(),
}


@pytest.mark.parametrize("dialect", CSV_ENCODERS)
def test_chunked_scoring_handles_csv_dialects(stock_run, stock_frame, tmp_path, dialect):
    (tmp_path / "rows.csv").write_bytes(CSV_ENCODERS[dialect](stock_frame))
    actual = assert_chunked_matches_in_memory(stock_run, tmp_path / "rows.csv")
    assert actual["sku"].tolist() == stock_frame["sku"].tolist()


def test_chunked_scoring_skips_total_row_in_zip(stock_run, stock_frame, tmp_path):
    total_row = stock_frame.select_dtypes("number").sum().to_frame().T
    with zipfile.ZipFile(tmp_path / "rows.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows.csv", pd.concat([stock_frame, total_row]).to_csv(index=False))
    actual = assert_chunked_matches_in_memory(stock_run, tmp_path / "rows.zip")
    assert len(actual) == len(stock_frame)


@pytest.mark.parametrize("is_total", [True, False])
def test_total_row_is_skipped_only_if_it_matches_whole_file_sums(tmp_path, is_total):
    frame = pd.DataFrame({"firm": "Acme", "units": np.arange(20_000) % 7 + 1, "returns": 0})
    frame.loc[::1000, "returns"] = 2
    last_row = ["Total", frame["units"].sum(), 40] if is_total else ["Total", 3, 25]
    frame.loc[len(frame)] = last_row
    frame.to_csv(tmp_path / "rows.csv", index=False)
    chunk_lengths = [
        len(chunk.frame) for chunk in chunks.iterate_chunks(tmp_path / "rows.csv", ReadOptions())
    ]
    assert len(chunk_lengths) > 2
    assert sum(chunk_lengths) == 20_001 - is_total


def test_partitioned_parquet_keeps_row_order_and_partition_columns(
    stock_run, stock_frame, tmp_path
):
    stock_frame = stock_frame.sort_values(
        "site", key=lambda sites: sites.astype(str), kind="stable"
    )
    for site, site_frame in stock_frame.groupby("site", observed=True):
        (directory := tmp_path / "lake" / f"site={site}").mkdir(parents=True)
        for file_index, row_indices in enumerate(np.array_split(np.arange(len(site_frame)), 12)):
            site_frame.iloc[row_indices].drop(columns="site").to_parquet(
                directory / f"part.{file_index}.parquet", index=False
            )
    (tmp_path / "lake" / "_SUCCESS").touch()
    actual = assert_chunked_matches_in_memory(stock_run, tmp_path / "lake")
    np.testing.assert_allclose(
        actual["risk"], scrm_core.score(stock_run, stock_frame)["risk"], rtol=1e-12
    )


def write_ambiguous_dates_csv(run, directory, *late_dates):
    """Write orders whose first half has ambiguous dates, and whose second has `late_dates`."""
    frame = scrm_core.demo_table("deliveries", rows=2000, seed=2).frame
    (date_column,) = [feature.name for feature in run.encoder.inputs if feature.kind == "date"][:1]
    date_strings = np.repeat(
        ["02/03/2026 10:00"] * len(late_dates) + [*late_dates], 1000 // len(late_dates)
    )
    frame.assign(**{date_column: date_strings}).to_csv(directory / "rows.csv", index=False)
    return directory / "rows.csv"


def test_date_order_from_late_chunk_applies_to_earlier_chunks(deliveries_run, tmp_path):
    assert_chunked_matches_in_memory(
        deliveries_run, write_ambiguous_dates_csv(deliveries_run, tmp_path, "25/03/2026 10:00")
    )


@pytest.mark.parametrize(
    "late_dates", [["04/03/2026 10:00"], ["25/03/2026 10:00", "03/25/2026 10:00"]]
)
def test_unresolved_date_order_raises_and_keeps_previous_output(
    deliveries_run, tmp_path, late_dates
):
    path = write_ambiguous_dates_csv(deliveries_run, tmp_path, *late_dates)
    (tmp_path / "out.csv").write_text("last week")
    with pytest.raises(AmbiguousError):
        scrm_core.score_to_file(deliveries_run, path, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "last week"
    assert_chunked_matches_in_memory(deliveries_run, path, ReadOptions(dates="day-first"))


def test_malformed_row_error_has_absolute_row_number(stock_run, stock_frame, tmp_path):
    lines = stock_frame.drop(columns="remark").to_csv(index=False).splitlines()
    lines[1200] += ",one,too many"
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    with pytest.raises(ScrmError, match="row 1201"):
        scrm_core.score_to_file(stock_run, tmp_path / "rows.csv", tmp_path / "out.csv")


def test_peak_memory_is_independent_of_file_size(stock_run, stock_frame, tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 150_000)
    peak_bytes = []
    for repeat_count in (3, 12):
        pd.concat([stock_frame] * repeat_count).to_csv(tmp_path / "rows.csv", index=False)
        tracemalloc.start()
        scrm_core.score_to_file(stock_run, tmp_path / "rows.csv", tmp_path / "out.csv")
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_bytes[1] < 1.5 * peak_bytes[0]


def read_sheet(path):
    with CalamineWorkbook.from_path(path) as workbook:
        header, *values = workbook.get_sheet_by_index(0).to_python()
    return pd.DataFrame(values, columns=header, dtype=object)


def test_xlsx_output_has_every_chunk_with_numeric_cells(stock_run, stock_frame, tmp_path):
    stock_frame.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    scrm_core.score_to_file(stock_run, tmp_path / "rows.csv", tmp_path / "out.XLSX")
    sheet = read_sheet(tmp_path / "out.XLSX")
    for name in ("sku", "remark", "unit_price"):
        assert sheet[name].tolist() == stock_frame[name].tolist()
    assert sheet["risk"].tolist() == pytest.approx(
        scrm_core.score(stock_run, stock_frame)["risk"].tolist()
    )


@pytest.mark.parametrize("from_file", [True, False])
def test_xlsx_output_keeps_text_as_text(stock_run, stock_frame, tmp_path, from_file):
    text_columns = {
        "=remark": ["=1+1", "{=SUM(A1)}", "<r>a & b</r>", "https://example.com", "@x"],
        "code": ["00123", "00124", "00125", "00126", "00127"],
        "serial": [f"1234567890123456789{digit}" for digit in range(5)],
    }
    due_dates = ["2026-03-04", "2026-03-05", "2026-03-06", "2026-03-07", "2026-03-08"]
    source = stock_frame.head(5).assign(
        **text_columns, due=due_dates, on_hand=["4", "N/A", "0", "1", "2"]
    )
    if from_file:
        source.to_csv(source := tmp_path / "rows.csv", index=False)
    scrm_core.score_to_file(stock_run, source, tmp_path / "out.xlsx")
    sheet = read_sheet(tmp_path / "out.xlsx")
    assert sheet[list(text_columns)].to_dict("list") == text_columns
    assert sheet["on_hand"].tolist() == [4, "N/A", 0, 1, 2]
    assert sheet["due"][0] == date(2026, 3, 4)


def test_xlsx_output_after_restart_has_each_row_once(deliveries_run, tmp_path):
    path = write_ambiguous_dates_csv(deliveries_run, tmp_path, "25/03/2026 10:00")
    scrm_core.score_to_file(deliveries_run, path, tmp_path / "out.xlsx")
    months = [value.month for value in read_sheet(tmp_path / "out.xlsx")["Order date"]]
    assert months == [3] * 2000


def test_xlsx_output_past_excel_limits_keeps_previous_file(
    stock_run, stock_frame, tmp_path, monkeypatch
):
    monkeypatch.setattr(score_formats, "MAX_EXCEL_ROWS", len(stock_frame) - 1)
    input_path, output_path = tmp_path / "rows.csv", tmp_path / "out.xlsx"
    stock_frame.to_csv(input_path, index=False)
    scrm_core.score_to_file(stock_run, stock_frame.iloc[:-1], output_path)
    previous_content = output_path.read_bytes()
    with pytest.raises(ScrmError, match="holds 1,499 rows"):
        scrm_core.score_to_file(stock_run, input_path, output_path)
    with pytest.raises(ScrmError, match="32,767 characters"):
        scrm_core.score_to_file(
            stock_run, stock_frame.head(2).assign(remark="x" * 40_000), output_path
        )
    assert output_path.read_bytes() == previous_content
    assert set(tmp_path.iterdir()) == {input_path, output_path}


@pytest.mark.parametrize("suffix", [".xls", ".parquet", ".json", ".html", ".csv.gz", ".tsv", ".7z"])
def test_unsupported_output_suffix_is_rejected(stock_run, stock_frame, tmp_path, suffix):
    with pytest.raises(ScrmError, match=r"\.csv or \.xlsx"):
        scrm_core.score_to_file(stock_run, stock_frame, tmp_path / f"out{suffix}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["out.CSV", "out.txt", "out", "out.2027-01-04"])
def test_unrecognized_or_csv_suffix_writes_csv(stock_run, stock_frame, tmp_path, name):
    scrm_core.score_to_file(stock_run, stock_frame.head(5), tmp_path / name)
    assert pd.read_csv(tmp_path / name)["sku"].tolist() == stock_frame["sku"].head(5).tolist()


@pytest.mark.parametrize("link_method", [None, "symlink_to", "hardlink_to"])
@pytest.mark.parametrize("input_name", ["lake/part", "lake"])
def test_output_path_equal_to_input_is_rejected(
    stock_run, stock_frame, tmp_path, link_method, input_name
):
    (tmp_path / "lake").mkdir()
    part_path = output_path = tmp_path / "lake" / "part"
    stock_frame.to_parquet(part_path)
    if link_method:
        getattr(output_path := tmp_path / "out.csv", link_method)(part_path)
    with pytest.raises(ScrmError, match="replace your input"):
        scrm_core.score_to_file(stock_run, tmp_path / input_name, output_path)
    assert len(pd.read_parquet(part_path)) == len(stock_frame)


def test_input_gap_counts_cover_whole_file(stock_run, stock_frame, tmp_path):
    stock_frame = stock_frame.astype({"supplier": "str"}).assign(in_transit=np.nan)
    stock_frame.loc[::4, "supplier"] = "Newco"
    stock_frame.loc[1499, "supplier"] = "Lastco"
    stock_frame.loc[:899, "on_hand"] = np.nan  # entirely blank in the first chunks only
    stock_frame.to_csv(path := tmp_path / "rows.csv", index=False)
    assert len(list(chunks.iterate_chunks(path, ReadOptions()))) > 2
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        cluster_result = scrm_core.score_to_file(
            stock_run, path, tmp_path / "out.xlsx", cluster=address
        )
    for notes in (
        cluster_result.notes,
        scrm_core.score_to_file(stock_run, path, tmp_path / "out.csv").notes,
        scrm_core.score(stock_run, path).attrs["notes"],
    ):
        gap_notes = [note for note in notes if "training rows" in note]
        assert len(gap_notes) == 3
        for expected in (
            "376 of 1,500 rows have a new supplier",
            "(Newco and Lastco)",
            "in_transit is blank in 1,500 of 1,500 rows",
            "on_hand is blank in 900 of 1,500 rows",
        ):
            assert expected in " ".join(gap_notes)


def test_typical_blanks_and_case_variants_give_no_gap_note(stock_run, stock_frame):
    stock_frame = stock_frame.assign(supplier=stock_frame["supplier"].str.upper())
    assert stock_frame[stock_run.encoder.names].isna().any(axis=None)
    assert "training rows" not in " ".join(scrm_core.score(stock_run, stock_frame).attrs["notes"])
