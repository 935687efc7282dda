CFLAGS ?= -O2 -Wall -Wextra

ping: ping.c
	$(CC) $(CFLAGS) -o $@ $< $(LDFLAGS) $(shell pkg-config --cflags --libs rondo-frr)
