"""Adapters to the host libraries."""
