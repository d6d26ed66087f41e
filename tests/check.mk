# SPDX-License-Identifier: MIT
.PHONY: check

# The suites that need no root. They run make themselves, with their own flags and jobs.
check:
	$(Q)env -u MAKEFLAGS -u MAKELEVEL O=$(O) tools/test --no-install lint unit fuzz
