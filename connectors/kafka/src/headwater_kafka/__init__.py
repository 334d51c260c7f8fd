"""Kafka as a source and a sink."""

from headwater_kafka.connector import Kafka

__all__ = ["Kafka"]
