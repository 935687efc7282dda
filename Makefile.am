ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -Iinclude -I$(top_srcdir) -I$(top_builddir) \
	-DRONDO_VERSION='"$(PACKAGE_VERSION)"' \
	$(XXHASH_CFLAGS) $(LIBYANG_CFLAGS) $(LIBNL_CFLAGS) $(LIBEDIT_CFLAGS) $(PCRE2_CFLAGS) \
	$(LIBURING_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS) $(YAJL_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -fno-semantic-interposition \
	-fno-omit-frame-pointer -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter $(WERROR)

# Each folder's subdir.am adds to these.
bin_PROGRAMS =
sbin_PROGRAMS =
bin_SCRIPTS =
check_PROGRAMS =
EXTRA_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
noinst_LIBRARIES =
check_LIBRARIES =
module_LTLIBRARIES =
pkgconfig_DATA =
dist_man_MANS =
dist_yang_DATA =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
DISTCLEANFILES = include/rondo
EXTRA_DIST = bootstrap.sh dev
BENCHMARKS =
INSTALL_STEPS =
UNINSTALL_STEPS =

moduledir = $(pkglibdir)/modules
yangdir = $(pkgdatadir)/yang

# Unit tests link the library statically, so they also reach its internal calls.
TEST_LIBS = lib/librondo-core.la $(CMOCKA_LIBS)
TESTS = $(check_PROGRAMS)

include lib/subdir.am
include bgpd-sim/subdir.am
include snmp/subdir.am
include vtysh/subdir.am
include tests/fuzz/subdir.am
include topotests/subdir.am
include doc/subdir.am
include system/subdir.am

.PHONY: $(INSTALL_STEPS) $(UNINSTALL_STEPS)
install-data-local: $(INSTALL_STEPS)
uninstall-local: $(UNINSTALL_STEPS)

# The tarball holds all that a clone does, whether or not a subdir.am lists it.
dist-hook:
	(cd $(srcdir) && ./dev files | tar -chf - -T -) | tar -xf - -C $(distdir) --skip-old-files

# BENCHMARKS lists phony targets. They run one at a time, since each needs a quiet machine.
.PHONY: bench $(BENCHMARKS)
bench: all
	@set -e; for target in $(BENCHMARKS); do $(MAKE) $(AM_MAKEFLAGS) $$target; done
