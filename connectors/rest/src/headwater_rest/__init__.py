"""REST APIs as sources: see docs/rest.md."""

from headwater_rest.connector import Rest

__all__ = ["Rest"]
