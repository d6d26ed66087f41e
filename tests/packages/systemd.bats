#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The package on a host that systemd runs: GUEST_SYSTEMD=1 tools/guest 6.12 bats THIS_FILE
# shellcheck source=tests/live/helper.bash
. "$BATS_TEST_DIRNAME/../live/helper.bash"

setup() {
	only_in_guest
	PATH=/usr/bin:/usr/sbin work=$(mktemp -d) url=http://127.0.0.1:9477
}

teardown() {
	[[ ${BATS_TEST_COMPLETED:-} ]] || journalctl --no-pager --unit 'perfpin*'
}

# dpkg gets an empty database, because reading the host's takes most of a minute under emulation.
dpkg() {
	command dpkg --admindir "$work/dpkg" --force-depends --no-triggers "$@"
}

@test "the units start, serve, sync, upgrade and stop a monitor under their hardening" {
	mkdir -p "$work"/dpkg/{info,updates}
	touch "$work/dpkg/status"
	package=("$build"/deb/perfpin_*.deb)
	dpkg --install "${package[@]}"
	install -m 755 "$build/tests/programs/faults" /usr/local/bin
	sed 's|^event = cpu-clock.*|event = off-cpu/period=10ms/|' /usr/share/doc/perfpin/examples/default.conf - \
		>/etc/perfpin/default.conf <<-END
		cgroup = /system.slice/work.service
		event = faults:u
		period = 1
		counter = sched:sched_process_exit
		net = yes
	END
	printf '[Service]\nType=oneshot\nExecStart=/usr/local/bin/faults 20\n' >/etc/systemd/system/work.service
	systemctl daemon-reload
	systemctl start perfpin.target perfpin-serve.service
	systemctl is-enabled perfpin.target
	systemctl is-active perfpin@default.service perfpin-sync.timer
	status_is '.degraded == []'

	systemctl start work.service
	/lib/systemd/system-sleep/perfpin post suspend
	systemctl start perfpin-sync.service
	systemctl start work.service
	eventually get /healthz
	# With the binary gone, only the symbol cache can name its functions.
	mv /usr/local/bin/faults /root
	equal "$(get '/profile?format=folded' | count_in - '^faults;_start;.*;main;descend;touch$')" 20

	# Nothing listens there, so the push keeps its requests.
	echo 'PERFPIN_PUSH_FLAGS="--otlp http://127.0.0.1:1 --last 1h"' >/etc/default/perfpin
	systemctl start perfpin-push.service
	eventually grep -qas touch /var/lib/perfpin-push/state
	systemctl stop perfpin-push.service

	# With the timer stopped, the udev rule must bring the CPU's events back.
	systemctl stop perfpin-sync.timer
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	eventually status_is '.generation == 2'

	dpkg --install "${package[@]}"
	status_is '.generation == 3 and .samples.stored > 40'

	systemctl start perfpin-agent.service
	eventually perfpin list --socket /run/perfpin-agent/socket
	eventually compgen -G '/var/lib/perfpin/*.snap'

	dpkg --remove perfpin
	[[ ! -e /run/perfpin/default ]]
	run -3 systemctl is-active perfpin-serve.service perfpin-agent.service
}
