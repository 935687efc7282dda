"""`rondo-lab mesh`: what a full mesh of BGP sessions costs."""
