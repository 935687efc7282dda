CFLAGS ?= -O2 -Wall -Wextra

ports: ports.c
	$(CC) $(CFLAGS) -o $@ $< $(LDFLAGS) $$(pkg-config --cflags --libs rondo)
