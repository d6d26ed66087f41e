#!/usr/bin/env bats
# SPDX-License-Identifier: MIT
# The image and the DaemonSet's pod on a real kubelet and containerd. It runs in a guest, where
# tools/kubernetes has put them on the PATH. With no API server, the pods are static ones.
# shellcheck disable=SC2154 # lib.sh sets repo and build

load ../live/helper

setup() {
	only_in_guest
	work=$BATS_TEST_TMPDIR
	cd "$work" || return
}

teardown() {
	[[ ${BATS_TEST_COMPLETED:-} ]] || tail -n 15 kubelet.log containerd.log /var/log/pods/*/*/*.log
}

start_node() {
	mkdir -p /var/lib/{containerd,kubelet} /var/log manifests
	# An overlay cannot hold another's layers.
	mount -t tmpfs tmpfs /var/lib/containerd
	mount -t tmpfs tmpfs /var/lib/kubelet
	mount --make-rshared /
	cat >containerd.toml <<-END
		version = 2
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "docker.io/library/pause:1"
		disable_apparmor = true
	END
	containerd --config containerd.toml >containerd.log 2>&1 3>&- &
	eventually ctr version >/dev/null
	ctr --namespace k8s.io images import "$build/image/pause.tar"
	ctr --namespace k8s.io images import "$build/image/perfpin.tar"
	cat >kubelet.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		staticPodPath: $work/manifests
		containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
		cgroupDriver: cgroupfs
		enableServer: false
		healthzPort: 0
		authentication: {webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
		localStorageCapacityIsolation: false
		makeIPTablesUtilChains: false
		resolvConf: ""
		runtimeRequestTimeout: 10m
	END
	kubelet --config kubelet.yaml --hostname-override node --node-ip 127.0.0.1 >kubelet.log 2>&1 3>&- &
}

# A static pod can have no ConfigMap or Secret, and this node has no pod network.
run_daemonset() {
	mkdir -m 755 settings token
	echo 0123456789abcdef >token/token
	/usr/bin/python3 - "$repo/packaging/examples/daemonset.yaml" "$work" <<-'END'
		import sys, yaml
		config, daemonset = yaml.safe_load_all(open(sys.argv[1]))
		open("settings/default.conf", "w").write(config["data"]["default.conf"])
		spec = daemonset["spec"]["template"]["spec"] | {"hostNetwork": True}
		spec["volumes"] = [{"name": v["name"], "hostPath": {"path": sys.argv[2] + "/" + v["name"]}}
		    if "configMap" in v or "secret" in v else v for v in spec["volumes"]]
		pod = {"apiVersion": "v1", "kind": "Pod", "metadata": daemonset["metadata"], "spec": spec}
		yaml.dump(pod, open("manifests/perfpin.yaml", "w"))
	END
}

ask() {
	curl --silent --show-error --fail-with-body --noproxy '*' --header "Authorization: Bearer $(<token/token)" \
		"http://127.0.0.1:9477$1"
}

# Everything is slow under emulation.
patiently() {
	local deadline=$((SECONDS + 600))
	until "$@" >last-attempt 2>&1; do
		((SECONDS < deadline)) || fail "never: $*: $(<last-attempt)" || return
		sleep 2
	done
}

has_whole_stacks() {
	ask "/profile?format=folded&event=cpu-clock&pod=shop/web-node&group-by=container_name,image" >folded
	at_least "$(count_in folded '^digest;docker.io/library/perfpin:[0-9.]*;.*__libc_start_main')" 20
}

has_no_workload() {
	! pgrep -x sha256sum && ! compgen -G '/var/log/pods/shop_*'
}

@test "the DaemonSet's pod profiles another pod, and finds it by name after it is deleted" {
	start_node
	run_daemonset
	patiently ask /api/monitors
	cat >manifests/web.yaml <<-END
		apiVersion: v1
		kind: Pod
		metadata: {name: web, namespace: shop}
		spec:
		  hostNetwork: true
		  terminationGracePeriodSeconds: 1
		  containers:
		    - name: digest
		      image: $(grep -m 1 -o 'perfpin:[0-9.]*' "$repo/packaging/examples/daemonset.yaml")
		      command: [sha256sum, /dev/zero]
		      resources: {limits: {cpu: 200m}}
	END
	patiently has_whole_stacks
	rm manifests/web.yaml
	patiently has_no_workload

	has_whole_stacks
	contains "$(ask '/metrics?namespace=shop')" 'namespace="shop",pod_name="web-node",container_name="digest"'
	perfpin report --pod web-node -e cpu-clock -f folded >folded
	at_least "$(count_in folded '^sha256sum;')" 20
	perfpin report --pod web-node -e off-cpu -f folded >folded
	at_least "$(count_in folded '^sha256sum;.*\[throttled\]$')" 1000000
	# No container has had to be restarted.
	equal "$(find /var/log/pods -name '[1-9]*.log')" ""
}
