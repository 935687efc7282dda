"""The soak: a small network is abused for a long time, and must end as it began."""
