CFLAGS ?= -O2 -Wall -Wextra

ping: ping.c
	$(CC) $(CFLAGS) -o $@ $< $(LDFLAGS) $$(pkg-config --cflags --libs rondo-frr)
