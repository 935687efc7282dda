"""A scenario's routers, running in any mode."""
