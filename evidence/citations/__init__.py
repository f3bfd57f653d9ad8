"""Configs and documents whose numbers are bound to claims."""
