AC_PREREQ([2.69])
AC_INIT([Ballast], [0.1.0], [], [ballast])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([common/bytes.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Werror -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AM_PATH_PYTHON([3.10])

PKG_CHECK_MODULES([DEPS], [libevent_core >= 2.1 libcrypto >= 3 libssl libisal zlib libdeflate
                           snappy liblz4 libzstd])
PKG_CHECK_MODULES([QUORUM], [raft sqlite3])
PKG_CHECK_MODULES([JSON], [jansson])
PKG_CHECK_MODULES([REGEX], [libpcre2-8])

dnl controller/quorum guards the faults of these versions; another may have different ones.
raft_version=`$PKG_CONFIG --modversion raft`
AS_CASE([$raft_version], [0.15.0], [],
        [AC_MSG_ERROR([libraft $raft_version is untested; Ballast needs 0.15.0 (Debian 12)])])

AC_ARG_ENABLE([tests], [AS_HELP_STRING([--enable-tests], [build the tests, drills and benchmarks])])
AS_IF([test "x$enable_tests" = xyes],
      [PKG_CHECK_MODULES([CHECK], [check >= 0.15])
       PKG_CHECK_MODULES([RDKAFKA], [rdkafka])])
AM_CONDITIONAL([WITH_TESTS], [test "x$enable_tests" = xyes])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "x$enable_sanitizers" = xyes],
      [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"])
AC_ARG_ENABLE([thread-sanitizer],
              [AS_HELP_STRING([--enable-thread-sanitizer], [build with ThreadSanitizer])])
AS_IF([test "x$enable_thread_sanitizer" = xyes],
      [AS_IF([test "x$enable_sanitizers" = xyes],
             [AC_MSG_ERROR([ThreadSanitizer cannot be combined with ASan])])
       SANITIZER_FLAGS=-fsanitize=thread])
AC_ARG_ENABLE([fuzzers],
              [AS_HELP_STRING([--enable-fuzzers], [build the libFuzzer targets; needs clang])])
dnl Unlike gcc, clang 14 does not define __SANITIZE_ADDRESS__.
AS_IF([test "x$enable_fuzzers" = xyes],
      [AS_IF([test "x$enable_sanitizers$enable_tests" != xyesyes],
             [AC_MSG_ERROR([the fuzzers need --enable-tests and --enable-sanitizers])])
       SANITIZER_FLAGS="$SANITIZER_FLAGS -fsanitize=fuzzer-no-link -DFUZZING -D__SANITIZE_ADDRESS__ \
-fsanitize-coverage-ignorelist=\$(srcdir)/tests/fuzz/uncovered.txt"])
AM_CONDITIONAL([WITH_FUZZERS], [test "x$enable_fuzzers" = xyes])
AC_SUBST([SANITIZER_FLAGS])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [WERROR_FLAGS=-Werror])
AC_SUBST([WERROR_FLAGS])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
