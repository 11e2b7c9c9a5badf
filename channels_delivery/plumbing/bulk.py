"""Many-row writes as one statement with one JSON parameter, for PostgreSQL and SQLite.

The ORM prepares every value of every row in Python, which costs several times the write itself.
Keys are column names. The first row names the columns; in later rows a missing key is NULL.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from django.db import connection
from django.db.models import Model

Row = Mapping[str, Any]


def on_postgres() -> bool:
    return connection.vendor == "postgresql"


def db_time(moment: datetime) -> str:
    """Django's form for SQLite. PostgreSQL reads it too, as Django keeps its sessions in UTC."""
    return str(moment.astimezone(UTC).replace(tzinfo=None))


_cached_db_time = lru_cache(maxsize=1024)(db_time)


def _encode(value: object) -> str:
    # Only UTC times may share a cache: the two readings of a repeated local hour compare equal.
    if isinstance(value, datetime):
        return _cached_db_time(value) if value.tzinfo is UTC else db_time(value)
    return str(value)


def query(sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


def _given(model: type[Model], rows: Sequence[Row]) -> tuple[str, str]:
    """SQL for a table named `given` that holds the rows, and its parameter."""
    payload = json.dumps(rows, ensure_ascii=False, default=_encode, separators=(",", ":"))
    if on_postgres():
        return f"json_populate_recordset(NULL::{model._meta.db_table}, %s::json) AS given", payload
    columns = ", ".join(f"json_extract(value, '$.{name}') AS \"{name}\"" for name in rows[0])
    return f"(SELECT {columns} FROM json_each(%s)) AS given", payload


def insert_rows(model: type[Model], rows: Sequence[Row], then: str = "") -> list[tuple[Any, ...]]:
    """Columns that the rows leave out get their field's default. `then` is ON CONFLICT or RETURNING."""
    if not rows:
        return []
    defaults = {
        field.column: field.get_db_prep_save(field.get_default(), connection)
        for field in model._meta.concrete_fields
        if field.column not in rows[0] and not field.null and not field.primary_key
    }
    names = ", ".join(f'"{name}"' for name in (*rows[0], *defaults))
    values = ", ".join([f'given."{name}"' for name in rows[0]] + ["%s"] * len(defaults))
    given, payload = _given(model, rows)
    # Without a WHERE, SQLite would read ON CONFLICT as the start of a join.
    sql = f"INSERT INTO {model._meta.db_table} ({names}) SELECT {values} FROM {given} WHERE true {then}"
    return query(sql, [*defaults.values(), payload])


def update_rows(model: type[Model], rows: Sequence[Row], only_if: str = "true") -> set[Any]:
    """Each row holds a primary key and the values to give it. Returns the keys that were written."""
    if not rows:
        return set()
    table, key = model._meta.db_table, model._meta.pk.column
    changes = ", ".join(f'"{name}" = given."{name}"' for name in rows[0] if name != key)
    given, payload = _given(model, rows)
    match = f'{table}."{key}" = given."{key}" AND {only_if}'
    sql = f'UPDATE {table} SET {changes} FROM {given} WHERE {match} RETURNING {table}."{key}"'
    return {written for (written,) in query(sql, [payload])}


def row_of(instance: Model) -> dict[str, Any]:
    return {str(field.column): instance.__dict__[field.attname] for field in instance._meta.concrete_fields}
