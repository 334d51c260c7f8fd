"""Singer taps as sources: see docs/singer.md."""

from headwater_singer.connector import Singer

__all__ = ["Singer"]
