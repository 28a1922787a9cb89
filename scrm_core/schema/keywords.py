"""Regular expressions for the keywords in column headers and labels, grouped by topic."""

import re
from functools import lru_cache

from scrm_core.tables.normalization import normalize_name


def _compile_keywords(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


@lru_cache(maxsize=4096)
def _normalize_header(name: str) -> str:
    return normalize_name(name.replace("#", " no "))


def matches_keywords(name: str, pattern: re.Pattern[str]) -> bool:
    """Return whether header or label `name` matches `pattern`, ignoring case and punctuation."""
    return pattern.search(_normalize_header(name)) is not None


# Outcomes and their classes
OUTCOME = _compile_keywords(r"target|outcome|^(label|class|y|result|event)$")
ADVERSE = _compile_keywords(
    r"late|delay(ed)?|overdue|back ?order(s|ed)?|stock ?outs?|out of stock|oos|short(age)?|"
    r"miss(ed)?|fail(ed|ure)?|reject(ed)?|defect(s|ive)?|damaged?|disrupt(ed|ion)|fraud|lost|"
    r"breach(ed)?|cancell?ed|returned|bad|nok|incident"
)
FAVORABLE = _compile_keywords(
    r"on ?time|otif|otd|in full|in stock|ok|good|pass(ed)?|accepted|compliant"
)
FAVORABLE_HEADER = _compile_keywords(
    rf"{FAVORABLE.pattern}|difot|in time|timely|punctual|on schedule|instock|available|met|"
    r"fulfilled|filled|delivered|success(ful)?|approved|conform(s|ing)?|within (sla|spec)"
)
RISK = _compile_keywords(r"risky?|severity|export(ed)?")
GRADE = _compile_keywords(r"level|class|grade|band|severity|target|outcome|label|^y$")
OUTCOME_DETAIL = _compile_keywords(
    r"reason|cause|country|cntry|destination|comment|note|market|segment|zone"
)
DURATION = _compile_keywords(r"days?|weeks?|hours?|time|lt|duration")
YES = _compile_keywords(r"^(yes|y|true|t|1|x|ja?|oui|si|sí|sim|wahr|vrai|verdadero)$")
NO = _compile_keywords(r"^(no|n|false|f|0|nein|non|não|falsch|faux|falso)$")
NEGATION = _compile_keywords(r"not|no|non")
SEVERITIES = (
    _compile_keywords(r"none|no risk|negligible|very low|minimal"),
    _compile_keywords(r"low|minor|green|not serious|^l$"),
    _compile_keywords(r"medium|moderate|med|mid|amber|yellow|potential(ly)?|^m$"),
    _compile_keywords(r"(?<!very )high|major|serious|red|^h$"),
    _compile_keywords(r"very high|severe|critical|extreme"),
)

# When a value becomes known
PROMISED = _compile_keywords(
    r"promised?|sched(uled?)?|due|plan(ned)?|request(ed)?|req|required|expected|est(imated)?|"
    r"quoted|commit(ted)?|confirmed|agreed|contract(ed)?|target|deadline|need(ed)? by|eta|etd|edd|"
    r"sla|standard|forecast(ed)?|expir\w+|best before|(deliver|ship) by|valid|next"
)
ACTUAL = _compile_keywords(r"actual|act|real")
ARRIVAL = _compile_keywords(
    r"actual|act|real|delivered|delivery|received?|receipt|arrived|arrival|ata|atd|gr|grn|pod|"
    r"completed?|completion|fulfilled"
)
DEPARTURE = _compile_keywords(r"ship(ped|ping|ment)?|dispatch(ed)?|depart(ed|ure)|atd|etd")
UNQUALIFIED_DELIVERY_DATE = _compile_keywords(r"^(delivery|deliv|del) (date|dt)$")
EXPIRY = _compile_keywords(r"expir\w+|best before|valid|next|contract (end|start)|renewal")
CLOSURE = _compile_keywords(r"recorded|closed?|resolved|updated?|modified|paid|cancell?ed|returned")
DECISION_DATE = _compile_keywords(
    r"(order|po|purchase)(ed)? (date|dt|time\w*|received|on|at)|date (of )?order(ed)?|ordered|"
    r"created|creation|placed|booked|booking|raised|snapshot|as (of|at)|^(date|day|week|month)$"
)
HISTORY = _compile_keywords(
    r"last|prev(ious)?|prior|past|hist\w*|avg|average|mean|median|rolling|trailing|typical|usual|"
    r"ytd|lag|rate|since|birth|dob|launch(ed)?|sign ?up|joined|registered|onboard\w*|opened"
)
POST_OUTCOME = _compile_keywords(
    r"(actual|real|reali[sz]ed|final)(?! (weight|volume|stock|inventory|price|dest\w*))|"
    r"delay(ed)?|late(ness)?|penalty|refund\w*|claim|compensation|root cause|resolution|taken|"
    r"(qty|quantity|units) (received|delivered|short)|(received|delivered) (qty|quantity|units)"
)
STATUS = _compile_keywords(r"status|state|stage|disposition")
FINAL_STATUS = _compile_keywords(
    r"cancell?ed|delivered(?! (duty|at))|completed?|closed|returned|refunded|rejected|fulfilled|"
    r"received|shipped|invoiced|lost|late|delayed|on time|back ?ordered"
)

# The state of an order line
LINE_STATUS = _compile_keywords(
    r"status|stage|disposition|(order|po|line) state|^stat$|statut|estado"
)
OTHER_STATUS = _compile_keywords(
    r"supplier|vendor|customer|account|product|material|sku|contract|payment|invoice|approval|"
    r"credit|quote"
)
CANCELLED = _compile_keywords(
    r"cancel(l?ed|lation)?|canc|cncl|cnl|cxl|void(ed)?|deleted|withdrawn|storniert|storno|"
    r"annul[ée]+|cancelad[oa]|^x$"
)
CANCELLATION_HEADER = _compile_keywords(
    r"^((is|po|order|line) )*(cancell?ed|cancellation|void(ed)?|deleted|deletion|storniert)"
    r"( (flag|indicator|ind|date|on|at|y n))?$|^date cancell?ed$|^cancel flag$"
)
CLOSED = _compile_keywords(
    r"closed?|complete[d]?|received|delivered|fulfilled|rejected|returned|done|geliefert|"
    r"abgeschlossen|^(c|cl|rcvd)$"
)
INCOMPLETE = _compile_keywords(
    r"open|pending|part(ial(ly)?|ly)?|not|non|awaiting|to be|request(ed)?|in transit|confirmed|"
    r"(order|po) received|offen"
)
_RECEIVED = r"received|rcvd|recd|recv|rec|receipt|delivered|gr|grn"
_QUANTITY = r"qty|quantity|units|pcs|pieces"
RECEIVED_QUANTITY = _compile_keywords(rf"({_QUANTITY}) ({_RECEIVED})|({_RECEIVED}) ({_QUANTITY})")
ORDERED_QUANTITY = _compile_keywords(rf"^((order(ed)?|po|line) )*({_QUANTITY})( ordered)?$")
_ON_RECEIPT = rf"{_RECEIVED}|invoiced|accepted|rejected|outstanding|remaining"
SET_ON_RECEIPT = _compile_keywords(
    rf"({_QUANTITY}|value|amount) ({_ON_RECEIPT})|({_ON_RECEIPT}) ({_QUANTITY}|value|amount)|"
    rf"^open ({_QUANTITY})$|^(received|delivered|received by)$"
)
DELIVERY_OUTCOME = _compile_keywords(r"late|delay(ed)?|overdue|on ?time|otif|otd|difot|in full")

# Identifiers and descriptive columns
ID = _compile_keywords(
    r"(id|uuid|guid|key|ref|reference|sku|ean|upc|gtin|serial|barcode|index)$|^id"
)
NUMBER_SUFFIX = _compile_keywords(r"(no|nr|num|nbr|number|code)$")
ORDER = _compile_keywords(r"order|po|so|purchase")
CONSIGNMENT = _compile_keywords(
    r"shipment|delivery|invoice|consignment|asn|booking|load|waybill|awb|bol"
)
ITEM = _compile_keywords(r"sku|item|part|product|material|article")
STOCK_KEY = _compile_keywords(
    r"^(sku|item|part|product|material|article|store|site|plant|depot|warehouse)$"
)
PARTY_OR_LINE = _compile_keywords(r"customer|client|supplier|vendor|line|item")
UNNAMED = _compile_keywords(r"^(unnamed|column|index|row)( \d+| no| number| id)?$")
CONTACT = _compile_keywords(
    r"e ?mail|(tele)?phone|tel|mobile|fax|street|address|password|iban|url|website|image|"
    r"[fl]name|surname|^contact( person)?$|"
    r"(first|last|full|customer|client|contact|driver|user|employee|buyer|recipient) ?name"
)
GEOGRAPHY = _compile_keywords(r"zip|zipcode|post(al)?|postcode|city|state|country|region")
NAME = _compile_keywords(r"name|^(supplier|vendor)$")
INDEX = _compile_keywords(r"index")
