import pytest

from scrm_core.schema.header_units import parse_header, parse_time_span


@pytest.mark.parametrize(
    ("header", "core_text", "days"),
    [
        ("LeadTime_wks", "lead time", 7),
        ("Lead time (working days)", "lead time", 1.4),
        ("Sales in the last 90 days", "sales in the", 90),
        ("Usage p.a.", "usage", 365.25),
        ("Wochenbedarf", "bedarf", 7),
        ("Ventes sur 12 mois", "ventes", 365.25),
        ("Demanda diaria", "demanda", 1),
    ],
)
def test_parse_header_separates_the_time_span(header, core_text, days):
    parsed = parse_header(header)

    assert (parsed.core_text, parsed.time_span.days) == (core_text, pytest.approx(days))


def test_parse_header_reads_price_unit_and_currency():
    parsed = parse_header("Price / 1,000 (€)")

    assert (parsed.core_text, parsed.price_unit, parsed.currency) == ("price", 1000, "EUR")


def test_parse_time_span_reads_date_formula_letters():
    assert [parse_time_span(letter).days for letter in "DTJWS"] == [1, 1, 1, 7, 7]
    assert parse_time_span("pallets") is None
