"""The package behind rondo-lab: it describes, launches and measures networks of BGP routers."""
