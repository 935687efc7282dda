description: 1,000 routers of a generated Internet as separate processes, with a prefix each.
topology: {generate: 1000}
settings: {keepalive: 1, hold: 3}
prefixes: 1
