CFLAGS ?= -O2 -Wall -Wextra

ports: ports.c
	$(CC) $(CFLAGS) -o $@ $< $(LDFLAGS) $(shell pkg-config --cflags --libs rondo)
