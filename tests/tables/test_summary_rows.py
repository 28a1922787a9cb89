import numpy as np
import pytest

from scrm_core.tables import chunks
from scrm_core.tables.reading import read_cells
from scrm_core.tables.table import ReadOptions

# Lines that start with ">" are totals. The marker is not written to the file.
REPORTS = {
    "top": "Item,Qty|>Total,15|A,10|B,5",
    "top and bottom": "Item,Qty,Sales|>Total,15,7|A,10,3|B,5,4|>Total,15,7",
    "one item": "Item,Qty|A,10|>Total,10",
    "subtotals": "Firm,SKU,Qty,Lead|X,A,1,9|X,B,2,9|>X,Subtotal,3,|Y,C,4,7|>Y,Subtotal,4,7",
    "spellings": "Firm,SKU,Qty|ACME.,A,1|Acme,B,2|>acme ,Subtotal,3|Y,C,4",
    "compact pivot": "Row Labels,Qty|>X,12|A,5|B,7|>Y,4|C,4|>Grand Total,16",
    "nested outline": "Name,Q,S|>N,11,27|>X,4,12|A,1,5|B,2,6|E,1,1|>Y,7,15|C,3,7|D,4,8",
    "group names below": "Name,Qty,Sales|A,1,5|B,2,6|C,3,1|>X,6,12|D,3,7|E,4,8|>Y,7,15",
    "zero subtotal": "Firm,SKU,Qty|X,A,0|X,B,0|>X Total,,0|Y,C,3|Y,D,-3|>Y Total,,0",
    "generic qualifier": "Item,Qty|A,5|B,7|>Total (2 items),12",
    "item without stock": "Item,Firm,Qty|A,X,0|B,X,0|Mint Total,,0|C,X,4",
    "pivot": "Firm,SKU,Qty|X,A,1|,B,2|>X Total,,3|Y,C,4|>Y Total,,4|>Grand Total,,7",
    "outline": "Firm,SKU,Qty|>X,,3|,A,1|,B,2|>Y,,9|,C,4|,D,5|>Total,,12",
    "only some groups": "Firm,SKU,Qty|X,A,1|Y,B,2|Y,C,4|>Total Y,,6|Z,D,8",
    "sections": "Item,Qty|A,1|B,2|>Total North,3|C,4|D,5|>Total South,9|>Total,12",
    "no label": "Item,Qty,Sales|A,1,5|B,2,6|C,4,7|>,7,18",
    "numeric keys": "SKU,Plant,Qty|101,10,1|102,10,2|>Result,10,3|103,20,4|>Result,20,4",
    "count and average": "Firm,SKU,Qty,Price|X,A,1,2|Y,B,2,4|>Total,2,3,3|>Average,,1.5,3",
    "rounded": "Item,Qty|A,500|B,334|C,333|>Total,1166",
    "decimal comma": "Artikel;Menge;Wert|A;1.200;2,5|B;950;1,25|>Gesamtergebnis;2.150;3,75",
    "unsaved formulas": "Item,Firm,Qty|A,X,1|B,Y,2|>Total,,",
    "filtered export": "Item,Firm,Qty|A,X,1|B,Y,2|>Total,,900",
    "item inside group": "Item,Firm,Qty|A,X,1|Mint Total,,7|B,X,2|>Subtotal,,10",
    "item named total": "Item,Firm,Qty,Sales|A,X,9,3|Mint Total,,0,3|B,X,5,3|Total,,4,3",
    "firm named total": "Firm,Item,Qty|X,A,1|Y,B,2|Total,Diesel,3",
    "coincidence": "Item,Qty,Sales|A,1,5|B,2,6|C,3,11|D,6,22",
    "coincidence and blank": "Item,Firm,Qty,Sales|A,X,1,5|B,X,2,6|C,,3,11",
    "coincidence and name": "Item,Firm,Qty,Lead|A,X,1,7|B,X,2,7|C,X,4,7|Mint Total,,7,7",
    "brand and name": "Brand,Item,Qty,Sales|Mint,Gel,9,3|Mint,Mint Total,5,3|Y,B,1,1",
    "rating": "Rating,Qty|Good,2|Poor,4|Average,3|Good,7|Poor,1|Good,5",
}


def write_report(write_csv, lines):
    """Return the file's path and the row numbers of its detail rows."""
    expected = [row_number for row_number, line in enumerate(lines, 1) if not line.startswith(">")]
    return write_csv(*(line.removeprefix(">") for line in lines)), expected[1:]


@pytest.mark.parametrize("report", REPORTS)
def test_only_total_rows_are_skipped(write_csv, report):
    path, expected = write_report(write_csv, REPORTS[report].split("|"))
    assert list(read_cells(path).row_numbers) == expected


def test_footer_rows_zero_keeps_totals(write_csv):
    path, _ = write_report(write_csv, REPORTS["pivot"].split("|"))
    assert len(read_cells(path, ReadOptions(footer_rows=0)).frame) == 6


def generate_nested_report(seed, label, subtotals_first, grand_total_first):
    """Return CSV lines with supplier and region subtotals and a grand total, each marked by ">"."""
    rng = np.random.default_rng(seed)

    def add_total(lines, prefix, amounts, is_first):
        total = f">{prefix},{amounts[0]},{amounts[1] / 100}"
        return [total, *lines] if is_first else [*lines, total]

    lines, grand_total = [], 0
    for region in range(4):
        region_lines, region_total = [], 0
        for supplier in range(15):
            amounts = rng.integers(1, 5000, (rng.integers(1, 8), 2))
            keys = f"R{region},F{region}-{supplier}"
            details = [
                f"{keys},S{len(lines)}-{supplier}-{index},{quantity},{cents / 100}"
                for index, (quantity, cents) in enumerate(amounts)
            ]
            region_lines += add_total(details, f"{keys},{label}", amounts.sum(0), subtotals_first)
            region_total += amounts.sum(0)
        lines += add_total(region_lines, f"R{region},{label},", region_total, subtotals_first)
        grand_total += region_total
    lines = add_total(lines, f"{label},,", grand_total, grand_total_first)
    return ["Region,Supplier,SKU,Qty,Value", *lines]


@pytest.mark.parametrize("label", ["Total", ""])
@pytest.mark.parametrize("subtotals_first", [True, False])
@pytest.mark.parametrize("grand_total_first", [True, False])
def test_nested_totals_are_skipped_whole_and_streamed(
    write_csv, monkeypatch, label, subtotals_first, grand_total_first
):
    lines = generate_nested_report(0, label, subtotals_first, grand_total_first)
    path, expected = write_report(write_csv, lines)
    assert list(read_cells(path).row_numbers) == expected
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1500)
    raw_chunks = list(chunks.iterate_chunks(path, ReadOptions()))
    assert len(raw_chunks) > 2
    assert [row_number for chunk in raw_chunks for row_number in chunk.row_numbers] == expected


@pytest.mark.parametrize("row_count", [40, 3000])
def test_coincidental_sums_in_sales_lines_are_kept(write_csv, row_count):
    rng = np.random.default_rng(1)
    items = rng.choice(["Gel", "Mint Total", "Total"], row_count, p=[0.7, 0.15, 0.15])
    customers = rng.choice(["X", "Y", ""], row_count, p=[0.5, 0.3, 0.2])
    quantities = rng.integers(1, 5, row_count)
    lines = [
        f"{item},{customer},{quantity},{quantity * 2}"
        for item, customer, quantity in zip(items, customers, quantities, strict=True)
    ]
    assert len(read_cells(write_csv("Item,Customer,Qty,Value", *lines)).frame) == row_count


@pytest.mark.parametrize("pattern", [[10], [10, 20, 30], [20, 10, 10], [5, 0, 0, 5]])
def test_constant_or_periodic_amounts_are_not_group_rows(write_csv, pattern):
    lines = [f"A{index},{value},{3 * value}" for index, value in enumerate(pattern * 24)]
    assert len(read_cells(write_csv("Item,Qty,Value", *lines)).frame) == len(lines)


def test_item_that_always_sells_sum_of_others_is_kept(write_csv):
    lines = [
        f"2026-01-{day:02},A{multiplier},{multiplier * day}"
        for day in range(1, 29)
        for multiplier in (1, 2, 3)
    ]
    assert len(read_cells(write_csv("Date,Item,Qty", *lines)).frame) == len(lines)
