# ruff: noqa: E501
import pandas as pd
import pytest

from scrm_core.erp.candidates import list_candidates
from scrm_core.erp.column_profile import profile_column
from scrm_core.schema.fields import FIELDS, STANDARD_FIELDS, TABLE_NAMES
from scrm_core.schema.header_words import read_data_rows

NUMBERS = profile_column(pd.Series(["12", "340", "7"]))
DATES = profile_column(pd.Series(["2026-12-01", "2026-12-15"]))
LABELS = profile_column(pd.Series(["A-100", "B-200"]))

# By table, values and field. Few of these headers are in the synonym table.
HEADERS = [
    ("stock", NUMBERS, "on_hand", """Qty On-Hand|QTYONHAND|on_hand_units|OnHandQty|Total Qty on Hand|
        Current Inventory|Inventory Qty|Stock (pcs)|Units in Stock|SOH Qty|Stock in hand|Warehouse Stock|
        national_inv|Closing Stock Qty|Sum of On Hand|Aktueller Bestand|Qté en stock|
        Existencias (uds)|Stock Level (units)|# On Hand|Month-end stock"""),
    ("stock", NUMBERS, "available", "Avail Qty|Net Available|Available Stock|Qty Avail.|Stock dispo"),
    ("stock", NUMBERS, "reserved", """Qty Allocated|Alloc Qty|Reserved Units|Committed to Orders|
        Reserved for customers|Open SO Qty|Qty on Sales Orders|Earmarked stock|Reservierte Menge|
        Cantidad reservada|Quantité allouée|Hard allocation"""),
    ("stock", NUMBERS, "blocked", """Blocked Qty|Stock on Hold|Hold Qty|Unavailable Qty|
        Non-nettable Qty|Gesperrter Bestand|Stock bloqueado"""),
    ("stock", NUMBERS, "quarantined", "QC Hold Qty|Under Inspection|In Quarantine|Stock en cuarentena"),
    ("stock", NUMBERS, "backorders", "Backorder Qty|local_bo_qty|Customer Backorders|Back-Ordered Units"),
    ("stock", NUMBERS, "on_order", """Qty On Order|OnOrderQty|Open PO Qty|Outstanding PO Units|
        Incoming Stock|Inbound Units|Units Ordered|On order from supplier|Qty due in|Qté en commande|
        Offene Bestellungen (Stk)|Unidades por recibir"""),
    ("stock", NUMBERS, "in_transit", "in_transit_qty|Goods in Transit|In-Transit Units|En tránsito"),
    ("stock", NUMBERS, "demand", """Avg Daily Usage|Average Monthly Consumption|Sales last 90 days|
        Units Sold (30d)|12M Sales Qty|Weekly run rate|Demand/day|Usage per week|Annual demand (units)|
        Sales L12M|Sold in the last 30 days|Jahresverbrauch|Durchschnittlicher Monatsabsatz|
        Consommation moyenne mensuelle|Ventas últimos 3 meses|Demanda diaria|Daily demand rate"""),
    ("stock", NUMBERS, "forecast", """Fcst next 4 weeks|Sales Forecast (monthly)|Demand forecast|
        forecast_3_month|Prévision mensuelle"""),
    ("stock", NUMBERS, "lead_time_days", """LeadTime_wks|Supplier LT (days)|Avg Lead Time|
        Std lead time (weeks)|Lead Days|Quoted lead time|Lieferzeit in Tagen|Délai (j)|
        Tiempo de entrega (semanas)|Lead time (business days)"""),
    ("stock", NUMBERS, "unit_cost", """Unit Cost (USD)|Cost/Unit|Avg. Cost|Std Cost|Cost per 100|
        Net purchase price|Unit Cost (LCY)|Einkaufspreis netto|Cost price ex VAT"""),
    ("stock", NUMBERS, "unit_price", "Price/Unit|Price (unit)|Selling Price (EUR)|Price per 1,000"),
    ("stock", NUMBERS, "safety_stock", "Safety Stock Qty|SafetyStock|Safety stock level|SS (units)"),
    ("stock", NUMBERS, "safety_stock_days", "Safety Stock (days)|Days of safety stock"),
    ("stock", NUMBERS, "reorder_point", "ROP Qty|ReOrderPoint|Min Stock Qty|Stock mini|Stock mínimo"),
    ("stock", NUMBERS, "minimum_order", "Min. Order Qty|MOQ (pcs)|Supplier MOQ"),
    ("stock", NUMBERS, None, """Stock Turnover|Days of Stock|Stock Days|Weeks of Supply|Stock Cover|
        Max Stock|Maximum Inventory|Target Stock|Optimal stock level|Preferred Stock Level|Par Stock|
        Average Inventory|Opening Balance|Beginning On Hand|Projected On Hand|Dead Stock|Excess Stock|
        Cycle Stock|Obsolete stock|Consignment Stock|Inventory Position|Stock Age|Stock Variance|
        Stock In/Out|Stock Received|Stock Adjustment|Stockout Days|Last Year Stock|Stock (USD)|
        Stock %|Order-up-to stock|Maintain Stock|Allow Negative Stock|Inventory Accuracy|
        Available to Promise|Available Capacity|Available Credit|Reorder Quantity|Reorder Qty|EOQ|
        Economic Order Quantity|Order Qty|Suggested Order Qty|Max Order Qty|Last Order Qty|
        Customer Lead Time|Manufacturing Lead Time|Safety Lead Time|Lead Time Std Dev|Lead time std|
        Max Lead Time|Lead Time Variability|Lead Time Demand|Demand during lead time|Lead time P90|
        Sales Value|Sales Amount|Sales ($)|Sales EUR|Net Sales|Gross Sales (monthly)|Sales Revenue|
        Cost of Sales|Cost of Goods Sold|Lost Sales|Sales Returns|Sales Growth|Sales Rank|Sales Tax|
        Sales (000s)|Days of Sales|Days Since Last Sale|Months of demand|Semi-annual demand|
        Demand Std Dev|Demand CV|Peak Demand|Demand Time Fence|Forecast Error|Forecast Accuracy|
        Forecast Horizon|Forecasted Quantity|Forecasted|Total Cost|Total Price|Extended Cost|Value|
        Freight Cost|Ordering Cost|Price per case|Pack Price|Reserved Value|On Order Value|
        Blocked Stock Value|Backorder Rate|Days in Transit|Transit Time|Safety Stock Value|
        Höchstbestand|Anfangsbestand|Jahresumsatz|Stock maximum|Stock moyen|Couverture de stock|
        Montant des ventes|Stock máximo|Importe de ventas|Rotación de inventario|Weight (kg)"""),
    ("stock", DATES, None, """Last Order Date|Last Sale Date|Last Count Date|Last Receipt|Launch Date|
        Last Modified|Last PO Date|Incoming Date|Stockout Date"""),
    ("stock", LABELS, "item", "Item #|SKU_ID|PartNo|Prod. Code|Matl Number|Art.-Nr.|Cód. artículo"),
    ("stock", LABELS, "location", "Whse Code|Depot Name|Branch ID|Site No.|Code dépôt"),
    ("stock", LABELS, None, """Supplier SKU|Vendor Item No.|Customer Part Number|Parent Item|
        Manufacturer|Alternate Item|Supplier Country|Warehouse Manager|Item Type|ABC Class"""),
    ("sales", NUMBERS, "quantity", "Qty Sold|Sold Units|Order Qty (pcs)|QtyShipped|Cant. vendida|Menge"),
    ("sales", NUMBERS, None, """Line Amount|Sales Amount|Sales (GBP)|Net Sales|Returned Qty|Pack Qty per
        order|Remaining Quantity|Reserved Qty|Discount %|Sales Order Line Count|Avg weekly sales"""),
    ("sales", DATES, "date", "InvoiceDate|Txn Dt|Date of Sale|Order Date (UTC)|Fecha factura|Datum"),
    ("purchase_orders", NUMBERS, "quantity", "Qty Ord|PO Qty (units)|Ordered Units"),
    ("purchase_orders", NUMBERS, "received_quantity", "Qty Rcvd|Units Received|Total Received Qty"),
    ("purchase_orders", NUMBERS, "open_quantity", "Qty Outstanding|Remaining|Qty to be delivered"),
    ("purchase_orders", NUMBERS, None, """Total Cost|Line Total|Received Value|Outstanding Amount|
        Still to be invoiced (qty)|Still to be delivered (value)|Qty to Bill|Days Outstanding"""),
    ("purchase_orders", DATES, "promised_date", """Promise Dt|Supplier Promised Date|Exp. Delivery Date|
        ETA Date|Est. Arrival|Scheduled Delivery Date|Requested Receipt Date|Date Required"""),
    ("purchase_orders", DATES, "receipt_date", "Date Rcvd|Delivered to Client Date|Actual Arrival Date"),
    ("purchase_orders", DATES, None, "Invoice Date|Payment Due Date|Promised Ship Date|Last Updated"),
]  # fmt: skip


def get_first_field(header, profile, table):
    candidates = list_candidates(header, profile, table)
    return candidates[0].field if candidates else None


@pytest.mark.parametrize(
    ("table", "profile", "field", "headers"), HEADERS, ids=[f"{h[0]}-{h[2]}" for h in HEADERS]
)
def test_list_candidates_maps_variants_and_rejects_near_misses(table, profile, field, headers):
    names = [" ".join(name.split()) for name in headers.split("|")]

    fields = {name: get_first_field(name, profile, table) for name in names}

    assert {name: actual for name, actual in fields.items() if actual != field} == {}


def test_list_candidates_maps_a_field_name_to_that_field_whatever_its_cells():
    for name in STANDARD_FIELDS:
        for table in FIELDS[name].tables:
            assert get_first_field(name, LABELS, table) == name


def test_synonym_table_names_only_known_fields_and_tables():
    pseudo_fields = {"unused", "uncounted", "sales_evidence", "purchase_evidence"}
    for row in read_data_rows("synonyms.csv"):
        assert None not in row, row
        assert row["field"] in FIELDS.keys() | pseudo_fields, row
        tables = FIELDS[row["field"]].tables if row["field"] in FIELDS else TABLE_NAMES
        assert set(row["tables"].split()) <= set(tables), row
        assert row["match"] in ("", "partial", "code", "suffix", "window"), row
