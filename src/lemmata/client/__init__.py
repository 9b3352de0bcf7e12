"""The Python client of the HTTP API. It needs no Lean."""

from lemmata.client.api import Client

__all__ = ["Client"]
