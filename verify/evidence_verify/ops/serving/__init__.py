"""Ops on a backend that serves requests and streams."""
