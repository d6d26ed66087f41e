// SPDX-License-Identifier: MIT
#include "features/kernel_version.h"

#include "base/base.h"

#define VERSION(major, minor, patch) ((__u64)(major) << 32 | (__u64)(minor) << 16 | (patch))
#define SERIES(version)		     ((version) >> 16)

static __u64 parse_version(const char *text)
{
	__u64 version = 0;
	char *end;

	for (int part = 0; part < 3; part++) {
		unsigned long number = strtoul(text, &end, 10);

		version = version << 16 | MIN(number, UINT16_MAX);
		text = *end == '.' ? end + 1 : "";
	}
	return version;
}

/*
 * Debian's release reads 6.1.0 at any patch level. The real one is in the package's version, as in
 * "#1 SMP Debian 6.1.94-1". Derivatives put an epoch before it, as in "Debian 1:6.1.63-1+rpt1".
 */
static __u64 upstream_version(const char *release, const char *version)
{
	const __u64 of_release = parse_version(release);
	const char *package = strstr(version, "Debian ");
	__u64 of_package;
	size_t digits;

	if (!package)
		return of_release;
	package += strlen("Debian ");
	digits = strspn(package, "0123456789");
	of_package = parse_version(package[digits] == ':' ? package + digits + 1 : package);
	/* A package that is numbered in some other way says nothing about the kernel. */
	return SERIES(of_package) == SERIES(of_release) ? MAX(of_package, of_release) : of_release;
}

/* The fix is in 6.4, and was backported to 6.3.10 and 6.1.36. By then 6.2 was out of support. */
bool kernel_reads_user_safely(const char *release, const char *version)
{
	const __u64 upstream = upstream_version(release, version);

	return upstream >= VERSION(6, 3, 10) ||
	       (upstream >= VERSION(6, 1, 36) && upstream < VERSION(6, 2, 0));
}
