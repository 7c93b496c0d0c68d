"""Calls to the native module."""

from __future__ import annotations

import copyreg
import datetime
import json
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _native
from ._options import FilePath, Frame, Progress

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("hectad")


def _reduce_table(table: _native.Table) -> tuple[Any, ...]:
    from ._frames import to_picklable_columns

    return _native.Table, (to_picklable_columns(table),)


copyreg.pickle(_native.Table, _reduce_table)


@dataclass
class Reply:
    fields: dict[str, Any]
    tables: dict[str, _native.Table]
    records: bytes | None

    @classmethod
    def create(cls, native_reply: _native._NativeReply) -> Reply:
        reply = cls(native_reply[0], dict(native_reply[1]), native_reply[2])
        for note in reply.fields.get("notes", []):
            log.warning("%s", note)
        return reply

    def frame(self, name: str = "table") -> pd.DataFrame:
        from ._frames import to_frame

        return to_frame(self.tables[name])


@dataclass
class Request:
    settings: dict[str, Any]
    tables: dict[str, _native.Table] = field(default_factory=dict)
    records: bytes | None = None

    @classmethod
    def create(cls, settings: Mapping[str, Any], **tables: FilePath | Frame | None) -> Request:
        """Python's keywords, `from` and `lambda`, are written with a trailing underscore."""
        from ._frames import to_table

        request = cls({name.rstrip("_"): value for name, value in settings.items()})
        for name, table in tables.items():
            if is_path(table):
                request.settings[name] = table
            elif table is not None:
                request.tables[name] = to_table(table, name)
        return request

    def arguments(self) -> _native._Arguments:
        settings = {name: _to_json_value(value) for name, value in self.settings.items()}
        return json.dumps(settings, allow_nan=False), self.tables, self.records

    def send(self, command: str, progress: Progress | None = None) -> Reply:
        return Reply.create(_native.call(command, self.arguments(), progress))


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _to_json_value(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str | os.PathLike):
        # No formula starts as a path in the home directory does.
        text = os.fspath(value)
        return os.path.expanduser(text) if text[:2] in ("~", "~/", "~\\") else text
    if isinstance(value, datetime.date):
        return value.strftime("%Y-%m-%d")
    if isinstance(value, Mapping):
        return {name: _to_json_value(item) for name, item in value.items()}
    if hasattr(value, "tolist"):
        return _to_json_value(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return [_to_json_value(item) for item in value]
    raise TypeError(f"an option cannot be a {type(value).__name__}")
