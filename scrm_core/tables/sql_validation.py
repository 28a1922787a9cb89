"""Validate on the client that a query is a single SELECT without side effects."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from scrm_core.errors import ReadError

_SQLGLOT_DIALECTS = {"postgresql": "postgres", "mariadb": "mysql"}
_SELECT_START_TOKENS = (TokenType.SELECT, TokenType.WITH, TokenType.L_PAREN)
# MySQL and MariaDB execute /*! ... */ and /*M! ... */. Only sqlglot takes {# ... #} for a comment.
_EXECUTABLE_COMMENT = re.compile(r"/\*M?!|\{#", re.IGNORECASE)

# PostgreSQL's functions are looked up in its catalog instead.
_SIDE_EFFECT_FUNCTIONS = {
    "mysql": r"nextval|setval|get_lock|release_lock|release_all_locks|sleep|benchmark|sys_exec"
    r"|sys_eval|(spider|group_replication|asynchronous_connection|keyring_key|audit_log)_\w+",
    "oracle": r"nextval|httpuritype|dbms_(?!lob$|random$)\w+|utl_(?!match$|raw$|i18n$)\w+",
    "sqlite": r"load_extension|fts3_tokenizer|pragma_optimize|writefile",
}


@dataclass(frozen=True)
class SelectStatement:
    """A query that has passed client-side validation.

    Attributes:
        sql: The query as written, without trailing semicolons.
        function_names: Lowercase names in a position where the server may call them as functions.
    """

    sql: str
    function_names: frozenset[str]

    def reject_functions(self, forbidden_names: Collection[str]) -> None:
        """Raise `ReadError` if the statement calls any of `forbidden_names`."""
        if forbidden_calls := sorted(self.function_names.intersection(forbidden_names)):
            raise make_validation_error(
                f"it calls {forbidden_calls[0]}, which can have side effects"
            )


def parse_select(query: str, backend: str) -> SelectStatement:
    """Parse `query` in the dialect of the SQLAlchemy `backend`, without contacting a server.

    Raises:
        ReadError: `query` cannot be parsed, is not exactly one SELECT, or contains a write, a row
            lock, an executable comment or a built-in function with side effects.
    """
    dialect_name = _SQLGLOT_DIALECTS.get(backend, backend)
    dialect = Dialect.get_or_raise(dialect_name)
    try:
        tokens = dialect.tokenize(query)
        _reject_executable_comments(query, tokens)
        sql, tokens = _extract_single_statement(query, tokens)
        _check_keywords(tokens)
        (tree,) = dialect.parser().parse(tokens, sql)
    except TokenError:
        raise make_validation_error("a quote or a comment is not closed") from None
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        location = f" at '{detail['highlight']}' on line {detail['line']}" if detail else ""
        raise make_validation_error(
            f"it cannot be parsed{location}", "Correct the syntax, or select from a view."
        ) from None
    if not isinstance(tree, exp.Query) or tree.find(exp.DML, exp.DDL, exp.Drop, exp.Command):
        raise make_validation_error("its WITH clause or a subquery leads to a write")
    if tree.find(exp.Lock):
        raise make_validation_error("it locks rows", "Remove the FOR UPDATE or share clause.")
    statement = SelectStatement(sql, _find_function_names(tokens, dialect_name))
    if pattern := _SIDE_EFFECT_FUNCTIONS.get(dialect_name):
        statement.reject_functions(
            [name for name in statement.function_names if re.fullmatch(pattern, name)]
        )
    return statement


def make_validation_error(cause: str, remedy: str = "Write one SELECT statement.") -> ReadError:
    """Build the error for a query that is rejected before it is sent."""
    return ReadError(f"The query failed validation and was not run: {cause}. {remedy}")


def _reject_executable_comments(query: str, tokens: Sequence[Token]) -> None:
    quoted_types = (TokenType.STRING, TokenType.IDENTIFIER)
    quoted_tokens = [token for token in tokens if token.token_type in quoted_types]
    starts = [0, *(token.end + 1 for token in quoted_tokens)]
    ends = [*(token.start for token in quoted_tokens), len(query)]
    for start, end in zip(starts, ends, strict=True):
        if match := _EXECUTABLE_COMMENT.search(query, start, end):
            raise make_validation_error(
                f"a server may execute the comment that starts with {match[0]}", "Remove it."
            )


def _extract_single_statement(query: str, tokens: list[Token]) -> tuple[str, list[Token]]:
    """Drop trailing semicolons, which Oracle rejects, and raise `ReadError` for any other."""
    token_count = len(tokens)
    while token_count and tokens[token_count - 1].token_type == TokenType.SEMICOLON:
        token_count -= 1
    if not token_count:
        raise make_validation_error("it is empty")
    if any(token.token_type == TokenType.SEMICOLON for token in tokens[:token_count]):
        raise make_validation_error("it has more than one statement")
    end = tokens[token_count].start if token_count < len(tokens) else len(query)
    return query[:end], tokens[:token_count]


def _check_keywords(tokens: Sequence[Token]) -> None:
    """Name the cause for statements that sqlglot parses only in part, such as INTO OUTFILE."""
    if tokens[0].token_type not in _SELECT_START_TOKENS:
        raise make_validation_error(f"it starts with {tokens[0].text[:30].upper()}")
    if any(token.token_type == TokenType.INTO for token in tokens):
        raise make_validation_error("INTO writes to a table, a file or a variable")


def _find_function_names(tokens: Sequence[Token], dialect_name: str) -> frozenset[str]:
    """Collect possible function names from `tokens`; the syntax tree normalizes their spelling."""
    names = set()
    for token, next_token in pairwise(tokens):
        if next_token.token_type == TokenType.L_PAREN:
            names.add(token.text)
        # Oracle has package.function and sequence.NEXTVAL; PostgreSQL has (argument).function.
        if dialect_name == "oracle" and next_token.token_type == TokenType.DOT:
            names.add(token.text)
        if dialect_name in ("oracle", "postgres") and token.token_type == TokenType.DOT:
            names.add(next_token.text)
    return frozenset(name.lower() for name in names)
