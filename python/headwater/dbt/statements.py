"""Splits the SQL of hooks into statements, and decides what becomes of each."""

import re
from dataclasses import dataclass, field

from headwater.dbt.problems import unsupported

_TOKEN = re.compile(
    r"(?P<comment>--[^\n]*|/\*.*?\*/)|\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|\"[^\"]*\"|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$|;",
    re.DOTALL,
)
_QUERY = re.compile(r"[(\s]*(select|from|with|values|describe|show|summarize|pivot|unpivot|table)\b", re.IGNORECASE)
_MACRO = re.compile(
    r"create\s+(?:or\s+replace\s+)?(?:temp(?:orary)?\s+)?(?:macro|function)\s+(?:if\s+not\s+exists\s+)?"
    r"(?:(?:\"?\w+\"?\.)?\"?main\"?\.)?(\"?\w+\"?)(?=\s*\()",
    re.IGNORECASE,
)
# These change no row, and the lake either has no use for them or does it by itself.
_IDLE = re.compile(
    r"(begin|start|commit|end|analyze|vacuum|(force\s+)?checkpoint|grant|revoke|comment\s+on|install|force\s+install|load"
    r"|(create(\s+unique)?|drop)\s+index|alter\s+table\s+\S+\s+add\s+(constraint\s+\S+\s+)?primary\s+key"
    r"|(set|reset|pragma)\s+(global\s+|session\s+)?(threads|worker_threads|\w*memory\w*|\w*temp_directory\w*"
    r"|preserve_insertion_order|\w*progress_bar\w*|\w*profil\w*|enable_object_cache|auto\w*_extensions))\b",
    re.IGNORECASE,
)
_REFUSED = re.compile(
    r"(set|reset|pragma|attach|detach|use|rollback|abort|import|export|create\s+(or\s+replace\s+)?(\w+\s+)?secret)\b",
    re.IGNORECASE,
)


def split(sql: str) -> list[str]:
    """Without comments."""
    marked = _TOKEN.sub(lambda token: " " if token["comment"] else "\0" if token[0] == ";" else token[0], sql)
    return [statement.strip() for statement in marked.split("\0") if statement.strip()]


def is_query(statement: str) -> bool:
    return _QUERY.match(statement) is not None


def names_table(statement: str, table: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(table)}(?!\w)", statement, re.IGNORECASE) is not None


def changes_rows_of(statement: str, table: str) -> bool:
    verb = (
        r"(insert\s+(?:or\s+\w+\s+)?into|update|delete\s+from|merge\s+into|truncate(?:\s+table)?|alter\s+table|table)"
    )
    target = rf"\s+(?:(?:\"[^\"]*\"|\w+)\.)*\"?{re.escape(table)}(?!\w)"
    return re.search(rf"\b{verb}{target}", statement, re.IGNORECASE) is not None


@dataclass
class Sorted:
    statements: list[str] = field(default_factory=list)
    macros: dict[str, str] = field(default_factory=dict)  # DuckDB's, which join the project's, by name


def sort_out(statements: list[str]) -> Sorted:
    result = Sorted()
    for statement in statements:
        if macro := _MACRO.match(statement):
            result.macros[macro[1].strip('"').lower()] = f"create macro {macro[1]}{statement[macro.end() :]}"
        elif _IDLE.match(statement):
            continue
        elif refused := _REFUSED.match(statement):
            help = "a hook may read and write tables, and create macros; the profile gives TimeZone and `attach`"
            raise unsupported(f"`{' '.join(refused[0].upper().split())}` in a hook", help)
        else:
            result.statements.append(statement)
    return result
