"""Objectives and their gradient steps. Arrays only."""
