"""One small business, as each ERP and language exports it.

The bolt has 100 usable units, 20 of them reserved, and sold 7 and 5. Of 60 ordered, 10 have come.
It costs 2.50 and takes 14 days. The nut has 40 units, sold 3, costs 4 and takes 21 days.
"""
# ruff: noqa: E501

from datetime import date

import pandas as pd
import pytest

from scrm_core.erp.loading import read_dataset

SAP = [
    """Material,Material Description,Purchasing info rec.,Supplier,Purch. organization,Base Unit of Measure,Planned Deliv. Time,Standard quantity,Minimum Quantity,Net Price,Currency,Price unit,Safety stock
000000000000001001,Bolt,5300000011,Acme,1000,PC,14,200,50,250.00,EUR,100,30
000000000000001002,Nut,5300000012,Acme,1000,PC,21,100,10,4.00,EUR,1,0""",
    """Material,Material Description,Plant,Name 1,Storage Location,Batch,Base Unit of Measure,Unrestricted,Currency,Value Unrestricted,Transit and Transfer,Val. in Trans./Tfr,In Quality Insp.,Value in QualInsp.,Restricted-Use,Value Restricted,Blocked,Value BlockedStock,Returns,Value Rets Blocked
1001,Bolt,1000,Hamburg,0001,B1,PC,70,EUR,175.00,0,0,15,37.50,0,0,5,12.50,0,0
1001,Bolt,1000,Hamburg,0002,B2,PC,30,EUR,75.00,0,0,0,0,0,0,0,0,0,0
1002,Nut,1000,Hamburg,0001,B3,PC,40,EUR,160.00,0,0,0,0,0,0,0,0,2,8.00""",
    """Material,Material Description,Plant,Storage Location,Movement Type,Material Document,Item,Posting Date,Document Date,Qty in unit of entry,Unit of Entry,Amt.in Loc.Cur.,Purchase order,Supplier,Customer
1001,Bolt,1000,0001,101,5000000001,1,2026-12-14,2026-12-14,10,PC,25.00,4500000001,Acme,
1001,Bolt,1000,0001,601,4900000002,1,2026-12-15,2026-12-15,-7,PC,-17.50,,,C1
1001,Bolt,1000,0001,311,4900000003,1,2026-12-16,2026-12-16,-30,PC,0,,,
1001,Bolt,1000,0002,261,4900000004,1,2026-12-21,2026-12-21,-5,PC,-12.50,,,
1002,Nut,1000,0001,601,4900000005,2,2026-12-29,2026-12-29,-3,PC,-12.00,,,C2""",
    """Purchasing Document,Item,Purchasing Doc. Type,Purchasing Group,Document Date,Supplier/Supplying Plant,Material,Short Text,Material Group,Deletion indicator,Item category,Plant,Storage Location,Order Quantity,Order Unit,Quantity in SKU,SKU,Net Price,Currency,Price unit,Delivery Date,Still to be delivered (qty),Still to be delivered (value),Still to be invoiced (qty),Still to be invoiced (val.)
4500000001,00010,NB,001,2026-12-01,Acme,1001,Bolt,M1,,,1000,0001,60,PC,60,PC,250.00,EUR,100,2027-01-20,50,125.00,60,150.00
4500000001,00020,NB,001,2026-12-01,Acme,1002,Nut,M1,L,,1000,0001,90,PC,90,PC,4.00,EUR,1,2027-01-20,90,360.00,90,360.00""",
]
SAP_TABLES = [
    """MANDT,MATNR,WERKS,MAKTX,MEINS,DISMM,PLIFZ,WEBAZ,MINBE,EISBE,BSTMI,BSTMA,BSTRF,LVORM,STPRS,PEINH
100,1001,1000,Bolt,ST,VB,14,0,60,30,50,900,10,,250.00,100
100,1002,1000,Nut,ST,PD,21,0,0,0,10,900,10,,4.00,1""",
    """MANDT,MATNR,WERKS,LGORT,LFGJA,LFMON,LABST,UMLME,INSME,EINME,SPEME,RETME,VMLAB
100,1001,1000,0001,2027,1,100,0,15,0,5,0,333
100,1002,1000,0001,2027,1,40,0,0,0,0,0,444""",
    """VBELN,POSNR,MATNR,ARKTX,WERKS,KWMENG,VRKME,MEINS,NETPR,KPEIN,NETWR,WAERK,ABGRU,ERDAT
12001,000010,1001,Bolt,1000,7,ST,ST,6.00,1,42.00,EUR,,2026-12-15
12002,000010,1001,Bolt,1000,5,ST,ST,6.00,1,30.00,EUR,,2026-12-21
12003,000010,1001,Bolt,1000,80,ST,ST,6.00,1,480.00,EUR,02,2026-12-23
12004,000010,1002,Nut,1000,3,ST,ST,9.00,1,27.00,EUR,,2026-12-29""",
    """EBELN,EBELP,LOEKZ,BEDAT,LIFNR,MATNR,TXZ01,WERKS,MENGE,MEINS,NETPR,PEINH,NETWR,ELIKZ,EINDT,WEMNG
4500000001,00010,,2026-12-01,Acme,1001,Bolt,1000,60,ST,250.00,100,150.00,,2027-01-20,10
4500000002,00010,,2026-12-01,Acme,1002,Nut,1000,90,ST,4.00,1,360.00,X,2026-12-20,85""",
]
SAP_GERMAN = [
    """Material;Materialkurztext;Werk;Basismengeneinheit;Planlieferzeit;WE-Bearbeitungszeit;Meldebestand;Höchstbestand;Standardpreis;Preiseinheit
1001;Bolt;1000;ST;14;0;60;900;250,00;100
1002;Nut;1000;ST;21;0;0;900;4,00;1""",
    """Material;Werk;Lagerort;Basismengeneinheit;Frei verwendbar;Wert frei verwend.;Transit und Umlagerung;In Qualitätsprüfung;Nicht freier Bestand;Gesperrt;Retouren
1001;1000;0001;ST;100;250,00;0;15;0;5;0
1002;1000;0001;ST;40;160,00;0;0;0;0;0""",
    """Belegdatum;Verkaufsbelegart;Verkaufsbeleg;Position;Auftraggeber;Material;Werk;Auftragsmenge;Bestätigte Menge;Verkaufsmengeneinheit;Nettopreis;Nettowert;Lieferdatum
15.12.2026;TA;12001;10;C1;1001;1000;7;6;ST;6,00;42,00;18.12.2026
21.12.2026;TA;12002;10;C1;1001;1000;5;5;ST;6,00;30,00;28.12.2026
29.12.2026;TA;12003;10;C2;1002;1000;3;3;ST;9,00;27,00;30.12.2026""",
    """Einkaufsbeleg;Position;Belegdatum;Lieferant/Lieferwerk;Material;Kurztext;Werk;Bestellmenge;Bestellmengeneinheit;Nettopreis;Preiseinheit;Lieferdatum;Noch zu liefern (Menge);Noch zu liefern (Wert)
4500000001;10;14.12.2026;Acme;1001;Bolt;1000;60;ST;250,00;100;20.01.2027;50;125,00
4500000002;10;14.11.2026;Acme;1002;Nut;1000;90;ST;4,00;1;20.12.2026;0;0,00""",
]
ODOO = [
    """Vendor,Product Template,Vendor Product Code,Quantity,Unit,Unit Price,Currency,Lead Time,Start Date
Acme,[1001] Bolt,AC-77,50,Units,2.50,EUR,14,2026-01-01
Acme,[1002] Nut,AC-78,10,Units,4.00,EUR,21,2026-01-01""",
    """Product,Location,Lot/Serial Number,Package,Owner,Quantity,Reserved Quantity,Available Quantity,Unit,Incoming Date,Counted Quantity,Difference,Scheduled Date
[1001] Bolt,WH/Stock,L1,,,70,20,50,Units,2026-11-02 08:00:00,0,0,2027-12-31
[1001] Bolt,WH/Stock,L2,,,30,0,30,Units,2026-12-14 08:00:00,0,0,2027-12-31
[1002] Nut,WH/Stock,L3,,,40,0,40,Units,2026-10-05 08:00:00,0,0,2027-12-31""",
    """Order Reference,Order Date,Customer,Salesperson,Status,Order Lines/Product,Order Lines/Quantity,Order Lines/Delivery Quantity,Order Lines/Unit Price,Order Lines/Lead Time,Order Lines/Subtotal
S00001,2026-12-15 09:00:00,C1,Ann,Sales Order,[1001] Bolt,7,6,6.00,2,42.00
S00002,2026-12-21 09:00:00,C1,Ann,Sales Order,[1001] Bolt,5,5,6.00,2,30.00
,,,,,[1002] Nut,3,3,9.00,2,27.00
S00003,2026-12-29 09:00:00,C2,Ann,Quotation Sent,[1002] Nut,80,0,9.00,2,720.00""",
    """Order Reference,Partner,Product,Description,Order Date,Expected Arrival,Quantity,Total Quantity,Received Qty,Billed Qty,Unit of Measure,Unit Price,Subtotal,Status
P00001,Acme,[1001] Bolt,Bolt,2026-12-01 10:00:00,2027-01-20 10:00:00,60,60,10,0,Units,2.50,150.00,Purchase Order
P00002,Acme,[1002] Nut,Nut,2026-12-30 10:00:00,2027-01-20 10:00:00,90,90,0,0,Units,4.00,360.00,RFQ Sent""",
]
ODOO_TECHNICAL = [
    """id,partner_id,product_tmpl_id,product_code,min_qty,price,delay,sequence
info_1,Acme,[1001] Bolt,AC-77,50,2.50,14,1
info_2,Acme,[1002] Nut,AC-78,10,4.00,21,1""",
    """id,default_code,name,categ_id,list_price,standard_price,qty_available,virtual_available,incoming_qty,outgoing_qty,free_qty,uom_id,sale_delay,active
product_1,1001,Bolt,All,6.00,2.50,100,130,50,20,85,Units,2,True
product_2,1002,Nut,All,9.00,4.00,40,40,0,0,40,Units,2,True""",
    """order_id,order_id/date_order,order_partner_id,product_id,product_uom_qty,qty_delivered,product_uom,price_unit,price_subtotal,customer_lead,state
S00001,2026-12-15 09:00:00,C1,[1001] Bolt,7,6,Units,6.00,42.00,2,sale
S00002,2026-12-21 09:00:00,C1,[1001] Bolt,5,5,Units,6.00,30.00,2,sale
S00003,2026-12-29 09:00:00,C2,[1002] Nut,3,3,Units,9.00,27.00,2,sale
S00004,2026-12-29 09:00:00,C2,[1002] Nut,80,0,Units,9.00,720.00,2,cancel""",
    """order_id,partner_id,product_id,date_order,date_planned,product_qty,product_uom_qty,qty_received,qty_invoiced,product_uom,price_unit,state
P00001,Acme,[1001] Bolt,2026-12-01 10:00:00,2027-01-20 10:00:00,6,60,1,0,Pack of 10,25,purchase
P00002,Acme,[1002] Nut,2026-12-30 10:00:00,2027-01-20 10:00:00,90,90,0,0,Units,4,draft""",
]
ERPNEXT_ITEMS = """ID,Item Code,Item Name,Item Group,Default Unit of Measure,Disabled,Maintain Stock,Opening Stock,Valuation Rate,Standard Selling Rate,Shelf Life In Days,End of Life,Allow Negative Stock,Allow Purchase,Allow Sales,Minimum Order Qty,Safety Stock,Lead Time in days,Last Purchase Rate,Max Sample Quantity,Total Projected Qty,Default Supplier (Item Defaults)
1001,1001,Bolt,Parts,Nos,0,1,500,2.50,6.00,0,2099-12-31,0,1,1,50,30,14,2.60,0,130,Acme
1002,1002,Nut,Parts,Nos,0,1,300,4.00,9.00,0,2099-12-31,0,1,1,10,0,21,4.10,0,40,Acme"""
ERPNEXT = [
    ERPNEXT_ITEMS,
    """Item Code,Item Name,Description,Item Group,Brand,Warehouse,UOM,Actual Qty,Planned Qty,Requested Qty,Ordered Qty,Reserved Qty,Reserved for Production,Reserved for Production Plan,Reserved for Sub Contracting,Reserved for POS Transactions,Projected Qty,Reorder Level,Reorder Qty,Shortage Qty
1001,Bolt,Bolt,Parts,,Stores - X,Nos,100,0,35,50,12,8,0,0,0,165,60,200,0
1002,Nut,Nut,Parts,,Stores - X,Nos,40,0,0,0,0,0,0,0,0,40,0,0,0""",
    """Date,Sales Order,Status,Customer,Item Code,Description,Qty,Delivered Qty,Qty to Deliver,Billed Qty,Qty to Bill,Amount,Billed Amount,Pending Amount,Amount Delivered,Delivery Date,Delay (in Days),Time Taken to Deliver,Warehouse,Company
2026-12-15,SAL-ORD-1,To Deliver and Bill,C1,1001,Bolt,7,6,1,0,7,42,0,42,36,2026-12-18,17,0,Stores - X,X
2026-12-21,SAL-ORD-2,Completed,C1,1001,Bolt,5,5,0,5,0,30,30,0,30,2026-12-28,0,518400,Stores - X,X
2026-12-29,SAL-ORD-3,To Bill,C2,1002,Nut,3,3,0,0,3,27,0,27,27,2026-12-30,0,86400,Stores - X,X""",
    """Date,Required By,Purchase Order,Status,Supplier,Item Code,Qty,Received Qty,Pending Qty,Billed Qty,Qty to Bill,Amount,Billed Amount,Pending Amount,Received Qty Amount,Warehouse,Company
2026-12-01,2027-01-20,PUR-ORD-1,To Receive and Bill,Acme,1001,60,10,50,0,60,150,0,150,25,Stores - X,X
2026-11-01,2026-11-22,PUR-ORD-2,To Bill,Acme,1002,90,90,0,0,90,360,0,360,360,Stores - X,X""",
]
ERPNEXT_LEDGER = [
    ERPNEXT_ITEMS,
    """Item,Item Name,Item Group,Warehouse,Stock UOM,Balance Qty,Balance Value,Opening Qty,Opening Value,In Qty,In Value,Out Qty,Out Value,Valuation Rate,Reserved Stock,Company
1001,Bolt,Parts,Stores - X,Nos,100,250,102,255,10,25,12,30,2.50,20,X
1002,Nut,Parts,Stores - X,Nos,40,160,49,196,0,0,9,36,4.00,0,X""",
    """Date,Item,Item Name,Stock UOM,In Qty,Out Qty,Balance Qty,Warehouse,Item Group,Brand,Description,Incoming Rate,Valuation Rate,Balance Value,Value Change,Voucher Type,Voucher #,Batch,Serial No,Project,Company
2026-12-14 09:00:00,1001,Bolt,Nos,10,0,112,Stores - X,Parts,,Bolt,2.5,2.5,280,25,Purchase Receipt,PRE-1,,,,X
2026-12-15 09:00:00,1001,Bolt,Nos,0,-7,105,Stores - X,Parts,,Bolt,0,2.5,262.5,-17.5,Delivery Note,DN-1,,,,X
2026-12-21 09:00:00,1001,Bolt,Nos,0,-5,100,Stores - X,Parts,,Bolt,0,2.5,250,-12.5,Sales Invoice,SINV-1,,,,X
2026-12-23 09:00:00,1002,Nut,Nos,0,-6,43,Stores - X,Parts,,Nut,0,4,172,-24,Stock Reconciliation,RECO-1,,,,X
2026-12-29 09:00:00,1002,Nut,Nos,0,-3,40,Stores - X,Parts,,Nut,0,4,160,-12,Delivery Note,DN-2,,,,X""",
    """ID,Supplier,Date,Status,Item Code (Items),Required By (Items),Quantity (Items),UOM (Items),Stock UOM (Items),UOM Conversion Factor (Items),Qty in Stock UOM (Items),Rate (Items),Amount (Items),Received Qty (Items),Target Warehouse (Items)
PUR-ORD-1,Acme,2026-12-01,To Receive and Bill,1001,2027-01-20,6,Box,Nos,10,60,25,150,1,Stores - X
PUR-ORD-2,Acme,2026-12-30,Draft,1002,2027-01-20,90,Nos,Nos,1,90,4,360,0,Stores - X""",
]
NETSUITE = [
    """Internal ID,Name,Display Name,Type,Base Price,Purchase Price,Average Cost,Preferred Vendor,Vendor Name,Purchase Lead Time,Reorder Multiple,Preferred Stock Level,Safety Stock Level,Primary Stock Unit,Inactive
7001,1001,Bolt,Inventory Item,6.00,2.50,2.45,Acme,AC-77,14,10,900,30,Each,No
7002,1002,Nut,Inventory Item,9.00,4.00,3.95,Acme,AC-78,21,10,900,0,Each,No""",
    """Internal ID,Name,Location,Inventory Location,On Hand,Available,Location On Hand,Location Available,Location Committed,Location Back Ordered,Location On Order,Location Preferred Stock Level,Location Reorder Point
7001,1001,Head Office,Main,555,535,100,80,20,,50,900,60
7002,1002,Head Office,Main,444,444,40,40,,,,900,""",
    """Internal ID,Date,Type,Document Number,Name,PO/Check Number,Status,Item,Location,Quantity,Quantity Fulfilled/Received,Quantity Committed,Item Rate,Amount
9001,12/15/2026,Sales Order,SO101,C1,77,Partially Fulfilled,1001,Main,7,6,1,6.00,42.00
9002,12/21/2026,Sales Order,SO102,C1,78,Billed,1001,Main,5,5,0,6.00,30.00
9003,12/29/2026,Sales Order,SO103,C2,79,Pending Billing,1002,Main,3,3,0,9.00,27.00
9004,12/29/2026,Sales Order,SO104,C2,80,Cancelled,1002,Main,80,0,0,9.00,720.00""",
    """Internal ID,Date,Type,Document Number,Name,Status,Item,Location,Quantity,Quantity Fulfilled/Received,Quantity Billed,Item Rate,Amount,Due Date/Receive By
9101,12/14/2026,Purchase Order,PO201,Acme,Pending Billing/Partially Received,1001,Main,60,10,0,2.50,150.00,1/20/2027
9102,12/30/2026,Purchase Order,PO202,Acme,Pending Supervisor Approval,1002,Main,90,0,0,4.00,360.00,1/20/2027""",
]
BUSINESS_CENTRAL = [
    """No.,Description,Type,Substitutes Exist,Assembly BOM,Base Unit of Measure,Cost is Adjusted,Standard Cost,Unit Cost,Last Direct Cost,Unit Price,Inventory Posting Group,Vendor No.,Vendor Item No.,Blocked,Sales Unit of Measure,Purch. Unit of Measure,Lead Time Calculation,Default Deferral Template
1001,Bolt,Inventory,No,No,PCS,Yes,2.40,2.50,2.60,6.00,RESALE,V100,AC-77,No,PCS,PCS,2W,
1002,Nut,Inventory,No,No,PCS,Yes,3.90,4.00,4.10,9.00,RESALE,V100,AC-78,No,PCS,PCS,21D,""",
    """Item No.,Variant Code,Location Code,Description,Replenishment System,Inventory,Qty. on Purch. Order,Qty. on Sales Order,Qty. in Transit,Reorder Point,Reorder Quantity,Maximum Inventory,Safety Stock Quantity,Safety Lead Time,Last Date Modified
1001,,MAIN,Bolt,Purchase,100,50,20,0,60,200,900,30,1D,2026-10-01
1002,,MAIN,Nut,Purchase,40,0,0,0,0,0,900,0,1D,2026-11-01""",
    """Posting Date,Entry Type,Document Type,Document No.,Item No.,Description,Location Code,Quantity,Invoiced Quantity,Remaining Quantity,Reserved Quantity,Unit of Measure Code,Qty. per Unit of Measure,Sales Amount (Actual),Cost Amount (Actual),Open,Order Type,Entry No.
2026-12-14,Purchase,Purchase Receipt,107001,1001,,MAIN,10,10,10,0,PCS,1,0,25,Yes,,1
2026-12-15,Sale,Sales Shipment,102001,1001,,MAIN,-7,-7,0,0,PCS,1,42,-17.5,No,,2
2026-12-21,Sale,Sales Shipment,102002,1001,,MAIN,-5,-5,0,0,BOX,5,30,-12.5,No,,3
2026-12-23,Negative Adjmt.,,T00001,1002,,MAIN,-6,-6,0,0,PCS,1,0,-24,No,,4
2026-12-29,Sale,Sales Shipment,102003,1002,,MAIN,-3,-3,0,0,PCS,1,27,-12,No,,5""",
    """Document Type,Document No.,Buy-from Vendor No.,Buy-from Vendor Name,Type,No.,Description,Location Code,Quantity,Reserved Qty. (Base),Unit of Measure Code,Direct Unit Cost Excl. VAT,Line Amount Excl. VAT,Expected Receipt Date,Outstanding Quantity
Order,106001,V100,Acme,Item,1001,Bolt,MAIN,60,0,PCS,2.50,150,2027-01-20,50
Order,106001,V100,Acme,G/L Account,1002,Freight,MAIN,1,0,PCS,35,35,2027-01-20,1
Quote,1001,V100,Acme,Item,1002,Nut,MAIN,90,0,PCS,4,360,2027-01-20,90
Return Order,1002,V100,Acme,Item,1002,Nut,MAIN,8,0,PCS,4,32,2027-01-20,8""",
]
BUSINESS_CENTRAL_LINES = [
    *BUSINESS_CENTRAL[:2],
    """Document Type,Document No.,Sell-to Customer No.,Sell-to Customer Name,Type,No.,Description,Location Code,Reserve,Quantity,Reserved Qty. (Base),Unit of Measure Code,Line Amount Excl. VAT,Shipment Date,Outstanding Quantity
Order,101001,C1,Cole,Item,1001,Bolt,MAIN,Optional,7,0,PCS,42,2026-12-15,1
Order,101002,C1,Cole,Item,1001,Bolt,MAIN,Optional,5,0,PCS,30,2026-12-21,0
Order,101003,C2,Dane,Item,1002,Nut,MAIN,Optional,3,0,PCS,27,2026-12-29,0
Order,101003,C2,Dane,G/L Account,1002,Freight,MAIN,Never,1,0,PCS,35,2026-12-29,0
Quote,1001,C2,Dane,Item,1002,Nut,MAIN,Optional,80,0,PCS,720,2026-12-29,80""",
    BUSINESS_CENTRAL[3],
]
GERMAN = [
    """Artikel-Nr.;Bezeichnung;Warengruppe;Lieferant;Lieferzeit (Wochen);EK-Preis;VK-Preis;Mindestbestellmenge;VPE;Sicherheitsbestand;ME;Gewicht
1001;Bolt;Teile;Acme;2;2,50;6,00;50;10;30;Stk;0,25
1002;Nut;Teile;Acme;3;4,00;9,00;10;10;0;Stk;0,15""",
    """Artikelnummer;Lager;Anfangsbestand;Lagerbestand;Reserviert;Sperrbestand;Verfuegbar;Bestandswert;Reichweite (Tage)
1001;Nord;500;105;20;5;80;262,50;90
1002;Nord;300;40;0;0;40;160,00;120""",
    """Auftragsnummer;Auftragsdatum;Kunde;Artikelnummer;Lager;Menge;Umsatz;Status
A1;15.12.2026;C1;1001;Nord;7;42,00;Geliefert
A2;21.12.2026;C1;1001;Nord;5;30,00;Geliefert
A3;29.12.2026;C2;1002;Nord;3;27,00;Offen
A4;29.12.2026;C2;1002;Nord;80;720,00;Storniert""",
    """Bestellnummer;Bestelldatum;Lieferant;Artikelnummer;Lager;Bestellmenge;Gelieferte Menge;Einzelpreis;Liefertermin;Status
B1;14.12.2026;Acme;1001;Nord;60;10;2,50;20.01.2027;Teilgeliefert
B2;14.11.2026;Acme;1002;Nord;90;85;4,00;20.12.2026;Erledigt""",
]
FRENCH = [
    """Référence;Désignation;Famille;Fournisseur;Délai de livraison (jours ouvrés);Prix d'achat HT;Prix de vente HT;Minimum de commande;Conditionnement;Stock de sécurité;Stock maxi;Unité
1001;Bolt;Pièces;Acme;10;2,50;6,00;50;10;30;900;U
1002;Nut;Pièces;Acme;15;4,00;9,00;10;10;0;900;U""",
    """Code article;Dépôt;Stock initial;Stock physique;Qté réservée;Stock bloqué;Stock disponible;Stock à terme;Valeur du stock
1001;Lyon;500;105;20;5;80;130;262,50
1002;Lyon;300;40;0;0;40;40;160,00""",
    """N° commande;Date de commande;Client;Référence;Dépôt;Qté commandée;Qté livrée;Montant HT;Statut
C1;15/12/2026;K1;1001;Lyon;7;6;42,00;Livrée partiellement
C2;21/12/2026;K1;1001;Lyon;5;5;30,00;Livrée
C3;29/12/2026;K2;1002;Lyon;3;3;27,00;Livrée
C4;29/12/2026;K2;1002;Lyon;80;0;720,00;Annulée""",
    """N° commande;Date de commande;Fournisseur;Référence;Dépôt;Qté commandée;Qté reçue;Prix unitaire;Date de livraison prévue;Statut
F1;14/12/2026;Acme;1001;Lyon;60;10;2,50;20/01/2027;En cours
F2;14/11/2026;Acme;1002;Lyon;90;85;4,00;20/12/2026;Soldée""",
]
SPANISH = [
    """Código;Descripción;Familia;Proveedor;Plazo de entrega (días);Coste unitario;PVP;Pedido mínimo;Unidades por caja;Stock de seguridad;Stock máximo;Unidad de medida
1001;Bolt;Piezas;Acme;14;2,50;6,00;50;10;30;900;Ud
1002;Nut;Piezas;Acme;21;4,00;9,00;10;10;0;900;Ud""",
    """Artículo;Almacén;Existencia inicial;Existencias;Reservado;Bloqueado;Disponible;Valor del inventario;Días de cobertura
1001;Vigo;500;105;20;5;80;262,50;90
1002;Vigo;300;40;0;0;40;160,00;120""",
    """Nº pedido;Fecha;Cliente;Artículo;Almacén;Cantidad;Importe;Estado
V1;15/12/2026;C1;1001;Vigo;7;42,00;Entregado
V2;21/12/2026;C1;1001;Vigo;5;30,00;Entregado
V3;29/12/2026;C2;1002;Vigo;3;27,00;Pendiente
V4;29/12/2026;C2;1002;Vigo;80;720,00;Anulado""",
    """Nº pedido;Fecha de pedido;Proveedor;Artículo;Almacén;Cantidad pedida;Cantidad recibida;Precio unitario;Fecha de entrega prevista;Estado
C1;14/12/2026;Acme;1001;Vigo;60;10;2,50;20/01/2027;Recibido parcialmente
C2;14/11/2026;Acme;1002;Vigo;90;85;4,00;20/12/2026;Cerrado""",
]
# With the bolt's reserved and blocked units, which some exports do not show.
EXPORTS = {
    "sap": (SAP, 0, 20),
    "sap_tables": (SAP_TABLES, 0, 20),
    "sap_german": (SAP_GERMAN, 0, 20),
    "odoo": (ODOO, 20, 0),
    "odoo_technical": (ODOO_TECHNICAL, 20, 0),
    "erpnext": (ERPNEXT, 20, 0),
    "erpnext_ledger": (ERPNEXT_LEDGER, 20, 0),
    "netsuite": (NETSUITE, 20, 0),
    "business_central": (BUSINESS_CENTRAL, 20, 0),
    "business_central_lines": (BUSINESS_CENTRAL_LINES, 20, 0),
    "german": (GERMAN, 20, 5),
    "french": (FRENCH, 20, 5),
    "spanish": (SPANISH, 20, 5),
}


def read_exports(directory, texts):
    paths = [directory / f"export_{index}.csv" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text + "\n", encoding="utf-8")
    return read_dataset(paths, as_of=date(2027, 1, 4))


@pytest.mark.parametrize(("texts", "reserved", "blocked"), EXPORTS.values(), ids=EXPORTS)
def test_read_dataset_gives_hand_worked_values_for_vendor_exports(
    tmp_path, texts, reserved, blocked
):
    dataset = read_exports(tmp_path, texts)

    tables = [mapping.table for mapping in sorted(dataset.mappings, key=lambda m: m.name)]
    assert tables == ["items", "stock", "sales", "purchase_orders"]
    assert dataset.positions["item"].str.lstrip("0").tolist() == ["1001", "1002"]
    expected = {
        "on_hand": [100, 40],
        "reserved": [reserved, 0],
        "blocked": [blocked, 0],
        "on_order": [50, 0],
        "lead_time_days": [14, 21],
        "unit_cost": [2.5, 4],
        "is_discontinued": [False, False],
    }
    assert dataset.positions[list(expected)].to_dict("list") == expected
    assert dataset.positions[["demand", "forecast"]].isna().all(axis=None)
    assert dataset.sales.groupby("position")["quantity"].sum().tolist() == [12, 3]
    open_orders = dataset.purchase_orders.query("status == 'open'")
    assert open_orders["promised_date"].tolist() == [pd.Timestamp("2027-01-20")]
    assert open_orders["supplier"].tolist() == dataset.positions["supplier"].head(1).tolist()
    # ERPNext's Purchase Order Analysis has no price.
    assert open_orders["unit_cost"].dropna().tolist() == ([] if texts is ERPNEXT else [2.5])


def test_read_dataset_takes_odoo_forecasted_quantity_for_neither_demand_nor_stock(tmp_path):
    products = """Favorite,Name,Internal Reference,Responsible,Sales Price,Cost,Product Category,Quantity On Hand,Forecasted Quantity,Free To Use Quantity,Incoming,Outgoing,Customer Lead Time,Unit of Measure
Normal,Bolt,1001,Ann,6.00,2.50,All,100,130,85,50,20,2,Units
Normal,Nut,1002,Ann,9.00,4.00,All,40,40,40,0,0,2,Units"""

    bolt = read_exports(tmp_path, [products, ODOO[2]]).positions.iloc[0]

    fields = ["item", "on_hand", "reserved", "on_order", "unit_cost", "unit_price"]
    assert bolt[fields].tolist() == ["1001", 100, 20, 50, 2.5, 6]
    assert bolt[["demand", "forecast", "lead_time_days"]].isna().all()


def test_read_dataset_dates_weekly_receipts_and_lists_uncounted_columns(tmp_path):
    stock = "Item,On hand,Daily demand,In Transit W+1,In Transit W+2,WIP\nA,5,1,2,3,9\nB,5,1,0,4,0"

    dataset = read_exports(tmp_path, [stock])

    orders = dataset.purchase_orders.sort_values(["item", "promised_date"])
    assert orders["open_quantity"].tolist() == [2, 3, 4]
    assert orders["promised_date"].dt.day.tolist() == [4, 11, 11]
    assert dataset.positions["on_order"].tolist() == [5, 4]
    assert "WIP" in dataset.issues.query("code == 'uncounted_column'")["detail"].item()
