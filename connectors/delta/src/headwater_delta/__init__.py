"""Delta Lake as a source and a sink."""

from headwater_delta.connector import Delta

__all__ = ["Delta"]
