CFLAGS ?= -O2 -Wall -Wextra

host: host.c
	$(CC) $(CFLAGS) -o $@ $< $(LDFLAGS) $(shell pkg-config --cflags --libs rondo) -lev
