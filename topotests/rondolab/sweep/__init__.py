"""`rondo-lab sweep`: a scenario repeated over parameters and seeded trials."""
