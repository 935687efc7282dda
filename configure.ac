AC_PREREQ([2.69])
AC_INIT([Rondo], [0.2.0], [], [rondo])
AC_CONFIG_SRCDIR([lib/base/mem.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Libtool hands the library's folder to the shell unquoted, and to the linker in lists.
AS_CASE([$prefix$exec_prefix], [*[[\ \	\"\#\$\&\'\(\)\*,:\;\<\>\?\\\`\|]]*],
	[AC_MSG_ERROR([libtool cannot install under "$prefix": choose a prefix without blanks, commas, colons or the shell's special characters])])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static dlopen])
PKG_INSTALLDIR

AC_CHECK_HEADER([ev.h], [], [AC_MSG_ERROR([libev is missing: run ./dev deps])])
AC_CHECK_HEADER([bzlib.h], [], [AC_MSG_ERROR([libbz2 is missing: run ./dev deps])])
PKG_CHECK_MODULES([XXHASH], [libxxhash])
PKG_CHECK_MODULES([LIBYANG], [libyang >= 2.1])
PKG_CHECK_MODULES([LIBNL], [libnl-3.0])
PKG_CHECK_MODULES([LIBURING], [liburing >= 2.3])
PKG_CHECK_MODULES([LIBEDIT], [libedit])
PKG_CHECK_MODULES([PCRE2], [libpcre2-8])
PKG_CHECK_MODULES([ZLIB], [zlib])
AC_CHECK_HEADER([archive.h], [], [AC_MSG_ERROR([libarchive is missing: run ./dev deps])])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([YAJL], [yajl >= 2])
AC_CHECK_HEADER([csv.h], [], [AC_MSG_ERROR([libcsv is missing: run ./dev deps])])
PKG_CHECK_MODULES([CMOCKA], [cmocka])

# The lab's libraries come from the distribution, so its interpreter goes first.
AC_ARG_VAR([PYTHON], [the Python 3.11+ interpreter that runs rondo-lab])
AC_PATH_PROG([PYTHON], [python3], [/usr/bin/python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_ARG_WITH([systemdsystemunitdir],
	[AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [systemd units @<:@PREFIX/lib/systemd/system@:>@])],
	[systemdsystemunitdir=$withval], [systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

# Public headers are included as <rondo/...> in the tree, just as when installed.
AC_CONFIG_COMMANDS([include/rondo], [rm -f include/rondo && ln -s "$ac_abs_top_srcdir/lib" include/rondo])
AC_CONFIG_FILES([Makefile lib/rondo.pc lib/compat/rondo-frr.pc])
AC_OUTPUT
