"""The Python side of Headwater: the connector SDK, and the helpers that the program starts."""
