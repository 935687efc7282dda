"""Topologies: the model, and a reader for each source."""
