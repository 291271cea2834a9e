"""Brings a driver's values to the few kinds that results are compared in, so that equal values are equal."""

import json
import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

from rose.cases import Cell


def cell(value: object) -> Cell:
    if isinstance(value, str) and value.startswith(("{", "[")):  # some drivers hand JSON over as text
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    plain = _plain(value)
    if isinstance(plain, list | dict):
        return json.dumps(plain, sort_keys=True, ensure_ascii=False)
    return int(plain) if isinstance(plain, bool) else plain


def _plain(value: object) -> Any:
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Decimal | float):
        if not math.isfinite(value):
            return str(float(value))
        return int(value) if value == int(value) else float(value)
    if isinstance(value, datetime):
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return moment.isoformat(" ").removesuffix(" 00:00:00")  # so that a day equals its midnight
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else str(value)
