"""Reduce a header to comparable words, and load the words that qualify a synonym.

A row of `qualifiers.csv` gives a role, the field types or the fields to which it applies (both
blank for all), and its words. A "filler" leaves the meaning of a header unchanged. A "veto" makes
a longer header something other than the synonym in it, as in "Max stock". A "measure" is a veto
that also rules out a number of units, as in "Stock value".
"""

import csv
import re
from functools import cache
from importlib.resources import files
from typing import Literal

from scrm_core.schema.fields import FIELDS
from scrm_core.schema.header_units import normalize_text

QualifierRole = Literal["filler", "veto", "measure"]

_ABBREVIATIONS = {
    word: expansion
    for expansion, words in {
        "quantity": "qty qtys qnty qte quantite quantites cant cantidad quantities menge",
        "number": "no nr num nbr nummer numero",
        "average": "avg ave mean moy moyen moyenne promedio medio media durchschnitt "
        "durchschnittlicher durchschnittliche durchschn mittlerer ø",
        "minimum": "min mini minimal minimo minima minimale",
        "maximum": "max maximo maxima maximal",
        "date": "dt datum fecha",
        "description": "desc descr",
        "received": "rcvd recd recvd rcv",
        "reserved": "rsvd resvd",
        "allocated": "alloc",
        "available": "avail avl",
        "ordered": "ord",
        "delivery": "deliv dlv",
        "expected": "exp",
        "estimated": "est",
        "standard": "std",
        "stock": "stck",
        "inventory": "inv invt",
        "warehouse": "whse whs wh",
        "supplier": "supp suppl",
        "vendor": "vend",
        "customer": "cust",
        "product": "prod",
        "material": "matl",
        "purchase": "purch",
        "forecast": "fcst fct",
        "document": "doc",
        "consumption": "cons",
        "consommation": "conso",
        "verbrauch": "verbr",
        "": "of the de du des d del la le l",
    }.items()
    for word in words.split()
}
# What an export writes around a field's own label: Odoo's path to a line, NetSuite's summary
# function, a table's name, ERPNext's child table, and Business Central's local currency.
_DECORATION = re.compile(
    r"^(?:order[ _]lines?|order reference|order_id|lignes de (?:la )?commande|auftragspositionen"
    r"|auftragszeilen|l[ií]neas del? pedido)\s*/|^(?:sum|maximum) of |^sum\((?=.*\)$)"
    r"|^(?:mar[acd]|makt|mbew|mchb|mseg|mkpf|ek(?:ko|po|et)|ein[ae]|vba[kp])[-.~_]"
    r"|\((?:items|item defaults|supplier items|reorder level based on warehouse|lcy)\)$",
    re.IGNORECASE,
)


def strip_decoration(name: str) -> str:
    """Return the header `name` without a path or suffix such as "Order Lines/" or "(Items)"."""
    return _DECORATION.sub("", name.strip()).strip()


def tokenize(text: str) -> tuple[str, ...]:
    """Split the normalized `text` into singular words, with abbreviations expanded."""
    words = (_ABBREVIATIONS.get(word, word) for word in text.split())
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words if word)


def read_data_rows(file_name: str) -> list[dict[str, str]]:
    """Return the rows of the CSV file `file_name` of this package."""
    text = files("scrm_core.schema").joinpath(file_name).read_text("utf-8")
    return list(csv.DictReader(text.splitlines()))


@cache
def get_qualifiers(role: QualifierRole, field_name: str) -> frozenset[str]:
    """Return the tokenized words that have `role` in a header of the field `field_name`."""
    field_type = FIELDS[field_name].type if field_name in FIELDS else None
    return frozenset(
        word
        for row in _load_qualifier_rows()
        if row["role"] == role
        and (
            not (row["types"] or row["fields"])
            or field_type in row["types"].split()
            or field_name in row["fields"].split()
        )
        for word in tokenize(normalize_text(row["words"]))
    )


@cache
def _load_qualifier_rows() -> list[dict[str, str]]:
    return read_data_rows("qualifiers.csv")
