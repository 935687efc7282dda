# Needs only an installed Rondo. If pkg-config cannot find it, set PKG_CONFIG_PATH=PREFIX/lib/pkgconfig.
CFLAGS ?= -O2 -g -Wall

echod: echod.c echod.yang
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ echod.c $(shell pkg-config --cflags --libs rondo)

.PHONY: clean
clean:
	rm -f echod
