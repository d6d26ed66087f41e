#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The names of containers and pods, from a made-up node with each runtime's files, and a host's labels.
# shellcheck disable=SC2154 # helper.bash sets work and cgroup

load helper

uid_of() {
	printf '%08x-0000-4000-8000-123456789abc' "$1"
}

# id_of PREFIX
id_of() {
	printf '%s%064d' "$1" 0 | head -c 64
}

# on_node PATH: writes standard input there, for root alone.
on_node() {
	install -D -m 600 /dev/stdin "$PERFPIN_HOST_ROOT/$1"
}

# Each container causes a number of faults of its own.
make_node() {
	export PERFPIN_HOST_ROOT=$work/node
	install -d -m 700 node node/var/log/{containers,pods/"shop_gone-0_$(uid_of 3)"} node/var/lib

	on_node "run/containerd/io.containerd.runtime.v2.task/k8s.io/$(id_of db)/config.json" <<-END
		{"process": {"rlimits": [{"hard": 18446744073709551615}]}, "annotations": {
		"io.kubernetes.cri.sandbox-namespace": "shop", "io.kubernetes.cri.sandbox-name": "web-7d4b9",
		"io.kubernetes.cri.container-name": "nginx", "io.kubernetes.cri.image-name": "example.org:5000/library/nginx:1.27"}}
	END
	inside "kubepods/pod$(uid_of 1)/$(id_of db)" faults 100

	on_node "run/containers/storage/overlay-containers/$(id_of 2)/userdata/config.json" <<-END
		{"annotations": {"io.kubernetes.pod.namespace": "data", "io.kubernetes.pod.name": "postgres-0",
		"io.kubernetes.container.name": "db", "io.kubernetes.cri-o.ImageName": "postgres@sha256:00"}}
	END
	inside "kubepods/pod$(uid_of 2)/crio-$(id_of 2)" faults 200

	# The runtime has removed this one, and only the kubelet's logs are left.
	ln -s /nowhere "node/var/log/containers/gone-0_shop_cron-job-$(id_of 3).log"
	inside "kubepods/pod$(uid_of 3)/$(id_of 3)" faults 400

	ln -s /disk/docker node/var/lib/docker
	on_node "disk/docker/containers/$(id_of 4)/config.v2.json" <<-END
		{"Name": "/ecs-api-1", "Config": {"Image": "api:2", "Labels": {"com.amazonaws.ecs.container-name": "api",
		"com.amazonaws.ecs.task-arn": "arn:aws:ecs:region:1:task/cluster/00112233445566778899aabbccddeeff"}}}
	END
	inside "docker-$(id_of 4).scope" faults 800

	on_node var/lib/containers/storage/overlay-containers/containers.json <<-END
		[{"id": "$(id_of 5)", "names": ["caf\u00e9 \"1\""], "metadata": "{\"image-name\": \"localhost/redis:latest\"}"}]
	END
	inside "libpod-$(id_of 5).scope/container" faults 1600

	echo '{"annotations": {"io.kubernetes.cri.container-name": "half' |
		on_node "run/containerd/io.containerd.runtime.v2.task/k8s.io/$(id_of 6)/config.json"
	inside "docker/$(id_of 6)" faults 3200
}

selects_each() {
	local row
	for row in "100 --pod web-7d4b9" "100 --pod shop/web-*" "0 --pod data/web-*" "100 --pod 00000001" \
		"500 --namespace shop" "200 --container db" "100 --container db0" "400 --container cron-job" \
		"100 --image nginx" "100 --image library/nginx:1.27" "0 --image nginx:1" "200 --image postgres" \
		"800 --task 0011" "1600 --container caf*" "3200 --container 600"; do
		read -ra row <<<"$row"
		equal "${row[*]:1}: $(samples ';touch$' "${row[@]:1}" "$@")" "${row[*]:1}: ${row[0]}"
	done
}

@test "each runtime's names outlive its containers, for nobody, through the agent and in snapshots" {
	start_faults
	make_node
	perfpin sync
	rm -r node
	find "$cgroup" -mindepth 1 -depth -type d -delete
	selects_each

	equal "$(samples '^shop;web-7d4b9;nginx;.*touch$' --group-by namespace,pod_name,container_name)" 100
	equal "$(account "/kubepods/pod$(uid_of 3)" '"\(.namespace) \(.pod_name) \(.container_name)"')" "shop gone-0 null"
	equal "$(account "/docker/$(id_of 6)" '.container_name // "none"')" none
	contains "$(as_nobody perfpin stat -f prometheus)" 'container_name="café \"1\"",image="localhost/redis:latest"'
	contains "$(as_nobody perfpin report --pod web-7d4b8 2>&1)" web-7d4b9
	start_agent
	equal "$(samples ';touch$' --namespace data --socket socket --cache /nowhere)" 200

	perfpin snapshot -o all.snap
	perfpin snapshot --pod postgres-0 -o one.snap
	kill_agent TERM
	perfpin stop
	rm "$PERFPIN_CACHE"/*/containers-default
	selects_each -i all.snap
	equal "$(samples ';touch$' --container db -i one.snap)" 200
	tail -c +513 one.snap | /usr/bin/python3 -c 'import sys, zlib
text = zlib.decompress(sys.stdin.buffer.read())
assert b"postgres-0" in text and b"web-7d4b9" not in text'
}

@test "a host's labels reach status, metrics, pprof and snapshots, and bad ones are refused" {
	refuses 2 "write KEY=VALUE" start --label zone
	refuses 2 "letters, digits and '_'" start --label k8s.zone=a
	refuses 2 "a label 'pod' already" start --label pod=a
	refuses 2 "a label 'a' already" start --label a=1 --label a=2
	refuses 2 "127 bytes in all" start --label "a=$(printf '%0125d' 0)"

	printf 'label = zone = eu-west-1a\r\nlabel = "role=db \xff"\r\n' >labels.conf
	start_faults --config labels.conf
	monitored faults 100
	status_is '.labels == {zone: "eu-west-1a", role: "db \\xff"}'
	start_server
	contains "$(get /metrics)" 'perfpin_monitor_info{monitor="default",zone="eu-west-1a",role="db \\xff"} 1'
	perfpin upgrade -c 2
	perfpin snapshot -o labelled.snap
	perfpin report -i labelled.snap -o labelled.pb
	contains "$(pprof -tags labelled.pb)" eu-west-1a
	perfpin upgrade --label ''
	status_is '.labels == {}'
}
