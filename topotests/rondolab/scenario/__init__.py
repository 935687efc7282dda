"""Scenario files: doc/scenarios.md describes the format."""
