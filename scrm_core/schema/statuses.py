"""Classify the labels of status and movement-type columns."""

import re
from typing import Literal

from scrm_core.schema import keywords
from scrm_core.schema.header_units import normalize_text

OrderStatus = Literal["open", "closed", "cancelled", "draft", "unknown"]
Movement = Literal["issue", "return", "other", "unknown"]


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


_NOT_NEGATED = r"(?<!not )(?<!non )(?<!no )(?<!nicht )"
# Business Central's lines that are not for an item.
_NON_ITEM_LINE = r"^(g l account|resource|fixed asset|charge item|allocation account|comment)$"
# The first match wins.
_ORDER_STATUSES: tuple[tuple[OrderStatus, re.Pattern[str]], ...] = (
    ("open", _compile(r"(not|partial(ly)?|partly) (cancell?ed|closed)|cancel\w* request\w*")),
    (
        "cancelled",
        _compile(
            r"rejected|declined|annulee?s?|anulad[oa]s?|abgesagt|abgebrochen|abgelehnt|geloscht|"
            r"refusee?|rechazad[oa]|^(return order|credit memo)$"
        ),
    ),
    ("cancelled", keywords.CANCELLED),
    (
        "draft",
        _compile(
            r"draft|rfq|quote|quotation|requisition|to approve|not approved|unapproved|proposed|"
            r"(pending|awaiting) (\w+ )?approval|^(planned|blanket order)$|entwurf|angebot|"
            r"\w*anfrage|zu genehmigen|brouillon|devis|demande de prix|a approuver|borrador|"
            rf"presupuesto|cotizacion|(por|para) aprobar|{_NON_ITEM_LINE}"
        ),
    ),
    (
        "closed",
        _compile(
            r"closed|^(stopped|full|billed|invoiced)$|"
            r"^((purchase|sales) order )?(to bill|pending bill(ing)?|fully billed)$"
        ),
    ),
    ("open", keywords.INCOMPLETE),
    (
        "open",
        _compile(
            r"to (receive|deliver)|outstanding|ordered|released|approved|issued|sent|shipped|"
            r"overdue|back ?order(ed)?|on hold|placed|submitted|acknowledged|in pro(gress|cess)|"
            r"incomplete|un(confirmed|delivered|fulfilled)|due|late|delayed|transit|"
            r"^(o|new|active|locked|purchase|sale|(purchase |sales )?order)$|"
            r"teil\w*|nicht|bestellt|bestatigt|freigegeben|unterwegs|^(bestellung|\w*auftrag)$|"
            r"ouverte?|en (cours|attente)|partiel\w*|confirmee?|commandee?|expediee?|a recevoir|"
            r"abiert[oa]|pendiente|parcial\w*|confirmad[oa]|enviad[oa]|transito|en curso|"
            r"no (recibid|entregad)[oa]|por recibir|^(orden|pedido) de (compra|venta)$"
        ),
    ),
    ("closed", keywords.CLOSED),
    (
        "closed",
        _compile(
            r"finished|erledigt|geschlossen|erhalten|eingegangen|recue?s?|receptionnee?|"
            r"livree?s?|cloturee?|soldee?|fermee?|terminee?|facturee?|cerrad[oa]|recibid[oa]|"
            r"entregad[oa]|servid[oa]|completad[oa]|facturad[oa]"
        ),
    ),
)
_MOVEMENTS: tuple[tuple[Movement, re.Pattern[str]], ...] = (
    (
        "other",
        _compile(
            r"purchase|vendor|supplier|inbound|transfer|adj\w*|reconciliation|scrap\w*|"
            r"write ?off|count|output|stock entry|quote|quotation|estimate|umlagerung|umbuchung|"
            r"transfert|ajustement|traspaso|traslado|transferencia|ajuste|"
            rf"{_NON_ITEM_LINE}"
        ),
    ),
    (
        "return",
        _compile(
            r"returns?|credit|refund|retoure?|gutschrift|avoir|devolucion|abono|"
            r"^(2[02345689]2|544|602|634|65[1357])$"
        ),
    ),
    (
        "issue",
        _compile(
            r"sales?|sold|issued?|consumption|usage|ship(ment|ped)?|delivery|invoice|fulfill?ment|"
            r"out|outbound|order|dispatch|gi|gd|verkauf|verbrauch|abgang|warenausgang|entnahme|"
            r"rechnung|vente|sortie|consommation|facture|venta|salida|consumo|factura|"
            r"^(item|2[02345689]1|543|601|633)$"
        ),
    ),
    (
        "other",
        _compile(
            r"receipt|received|in|gr|opening|production|einkauf|zugang|wareneingang|inventur|"
            r"achat|entree|reception|inventaire|compra|entrada|recepcion|^[1-7]\d\d$"
        ),
    ),
)
_DISCONTINUED = _compile(
    rf"{_NOT_NEGATED}(discontinued?|disc|obsolete|inactive|disabled|archived|deleted|delisted|"
    r"retired|eol|end of (life|sale)|phas(e|ed|ing) ?out|run ?out|do not (re)?(order|buy)|"
    r"superseded|no longer \w+|auslauf\w*|ausgelistet|inaktiv|eingestellt|inactif|arretee?|"
    r"fin de (vie|serie)|inactiv[oa]|obsolet[oa]|descontinuad[oa]|descatalogad[oa]|de baja)|"
    r"not active|^baja$"
)
# "QC" beside another word is as often Quebec.
_BLOCKED = _compile(
    rf"{_NOT_NEGATED}(blocked|quarantined?|hold|held|inspection|quality control|damaged?|"
    r"defective|expired|rejected|scrap(ped)?|restricted|unusable|unsellable|gesperrt|sperr\w+|"
    r"quarantane|qualitatsprufung|bloquee?|quarantaine|perimee?|bloquead[oa]|cuarentena|"
    r"caducad[oa]|non ?conform\w*|no conforme|refusee?|rechazad[oa]|retenid[oa]|en controle|"
    r"abgelaufen|defekt|beschadigt|endommagee?|danad[oa]|in prufung)|"
    r"^((wh|in|pending|awaiting) )?q[aci]( (area|pending))?$|failed|not passed"
)
_RELEASED = _compile(rf"{_NOT_NEGATED}(passed|released|approved|ok)")


def classify_order_status(label: str) -> OrderStatus:
    """Return the state of an order line whose status is `label`."""
    text = normalize_text(label)
    return next((status for status, pattern in _ORDER_STATUSES if pattern.search(text)), "unknown")


def classify_movement(label: str) -> Movement:
    """Return whether a ledger entry of type `label` is demand. Numbers are SAP movement types."""
    text = normalize_text(label)
    return next((movement for movement, pattern in _MOVEMENTS if pattern.search(text)), "unknown")


def is_discontinued_label(label: str) -> bool:
    """Return whether the item status `label` rules out new orders."""
    return bool(_DISCONTINUED.search(normalize_text(label)))


def is_blocked_label(label: str) -> bool:
    """Return whether the stock status or location `label` marks stock as unusable."""
    text = normalize_text(label)
    return bool(_BLOCKED.search(text)) and not _RELEASED.search(text)


def is_true_label(label: str) -> bool:
    """Return whether a flag is set. Any mark, date or reason sets it, except "no" or zeros."""
    text = normalize_text(label)
    is_false = keywords.NO.search(text) or re.fullmatch(r"0[0 ]*|n a|none", text)
    return bool(label.strip()) and not is_false
