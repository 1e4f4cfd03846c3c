"""A query that neither database plans well by itself."""

from typing import Any

from sqlalchemy import CTE, Column, ColumnElement, select


def distinct(column: Column[Any], *conditions: ColumnElement[bool], after: Any = None) -> CTE:
    """Each `value` of a column that leads an index, for one step in the index each. The last is null."""
    least = select(column).where(*conditions).order_by(column).limit(1)
    first = least if after is None else least.where(column > after)
    found = select(first.scalar_subquery().label("value")).cte("found", recursive=True)
    following = least.where(column > found.c.value).correlate(found).scalar_subquery()
    return found.union_all(select(following).where(found.c.value.is_not(None)))
