# What scripts/lint asks of the build. It is read after a build folder's Makefile.
.PHONY: generated-sources print-lint-flags

generated-sources: $(BUILT_SOURCES)

print-lint-flags:
	@echo -std=c11 -D_GNU_SOURCE -DBUILD_DIR=\"\" $(DEPS_CFLAGS) $(QUORUM_CFLAGS) $(CHECK_CFLAGS) $(RDKAFKA_CFLAGS)
