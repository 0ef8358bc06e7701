# One non-recursive build. Each folder lists its own files in a Local.am.

AM_CPPFLAGS = -I$(srcdir) -I$(builddir) -D_GNU_SOURCE $(DEPS_CFLAGS) $(QUORUM_CFLAGS) \
    $(JSON_CFLAGS) $(REGEX_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fno-omit-frame-pointer -fstack-protector-strong \
    -Wall -Wextra -Wconversion -Wshadow -Wswitch-enum -Wformat=2 -Wvla -Wundef \
    -Wstrict-prototypes -Wmissing-prototypes $(WERROR_FLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
check_LIBRARIES =
TESTS = $(check_PROGRAMS)
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md

# What a program links after its own code. The last two differ only in the side of the door.
BASE_LIBS = libprotocol.a libcommon.a $(DEPS_LIBS) $(JSON_LIBS) $(REGEX_LIBS)
LINUX_LIBS = libnet.a libmetadata.a libstorage.a liblinux.a libplatform.a $(BASE_LIBS)
SIM_LIBS = libnet.a libmetadata.a libstorage.a libsim.a libplatform.a $(BASE_LIBS)
HARNESS_LIBS = libharness.a $(CHECK_LIBS)
DRILL_LIBS = libdrill.a libbroker.a libcontroller.a libquorum.a $(SIM_LIBS) $(QUORUM_LIBS)

include common/Local.am
include common/settings/Local.am
include protocol/Local.am
include platform/Local.am
include storage/Local.am
include metadata/Local.am
include net/Local.am
include net/quota/Local.am
include net/sasl/Local.am
include net/tls/Local.am
include broker/Local.am
include broker/cluster/Local.am
include broker/coordinator/Local.am
include broker/group/Local.am
include broker/txn/Local.am
include broker/txn/post/Local.am
include controller/Local.am
include controller/quorum/Local.am
include cli/Local.am

if WITH_TESTS
include tests/unit/Local.am
include tests/sim/Local.am
include tests/sim/api/Local.am
include tests/client/Local.am
include tests/drills/Local.am
include tests/fuzz/Local.am
include tests/interop/Local.am
include bench/Local.am
include bench/clients/Local.am
endif
