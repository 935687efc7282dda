"""`mode: solver`: where routes end up, worked out by `bgpd-sim --solver`."""
