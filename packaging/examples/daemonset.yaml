# Runs a monitor on each node. Build the image from packaging/Containerfile, put its name below, and run:
#   kubectl create namespace perfpin
#   kubectl label namespace perfpin pod-security.kubernetes.io/enforce=privileged
#   kubectl -n perfpin create secret generic perfpin --from-literal=token="$(head -c 24 /dev/urandom | base64)"
#   kubectl apply -f daemonset.yaml
# The monitor outlives the pod. To stop it, run: kubectl -n perfpin exec POD -c agent -- perfpin stop
apiVersion: v1
kind: ConfigMap
metadata: {name: perfpin, namespace: perfpin}
data:
  default.conf: |
    readers = 9477
    event = cpu-clock
    event = off-cpu
    # Enough for 64 CPUs. If you raise it, raise the agent's request by as much.
    memory = 128M
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: perfpin, namespace: perfpin}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: perfpin}
  template:
    metadata:
      labels: {app.kubernetes.io/name: perfpin}
    spec:
      # perfpin needs the host's pids to find the binaries of other pods' processes.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      securityContext: {fsGroup: 9477}
      initContainers:
        - name: start
          image: perfpin:1.3.0
          # Some runtimes give even a privileged container a cgroup namespace, so enter the node's.
          command: [nsenter, --target, "1", --cgroup, sh, -ec]
          # If an earlier pod left a monitor, upgrade it: it keeps its history, and gets this pod's
          # BPF programs and settings. A node that is itself a container, as in kind, has a cgroup
          # namespace of its own, where a monitor can sample but not account.
          args:
            - |
              if perfpin status >/dev/null 2>&1; then verb=upgrade; else verb=start; fi
              [ "$(readlink /proc/self/ns/cgroup)" = "cgroup:[4026531835]" ] || limits=--max-cgroups=0
              exec perfpin $verb --config /etc/perfpin/default.conf $limits
          securityContext: {privileged: true, runAsUser: 0}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            # perfpin mounts a bpffs here, which must propagate to the node to outlive the pod.
            - {name: pins, mountPath: /run/perfpin, mountPropagation: Bidirectional}
            - {name: cache, mountPath: /var/cache/perfpin}
            - {name: settings, mountPath: /etc/perfpin, readOnly: true}
      containers:
        - name: serve
          image: perfpin:1.3.0
          # The server reads through the agent's socket, because the default seccomp profile forbids bpf().
          args: [serve, --socket, /run/perfpin-agent/socket, --listen, "0.0.0.0:9477", --token-file, /secret/token]
          ports: [{name: http, containerPort: 9477}]
          # The probe does not use /healthz, because an unhealthy monitor is still worth scraping,
          # and restarting the pod would not fix it.
          readinessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 9477
            runAsGroup: 9477
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: socket, mountPath: /run/perfpin-agent, readOnly: true}
            - {name: token, mountPath: /secret, readOnly: true}
        # Without the agent, pods that start later would have truncated stacks, and no names for
        # their functions or themselves.
        - name: agent
          image: perfpin:1.3.0
          command: [nsenter, --target, "1", --cgroup, perfpin, agent, --socket, /run/perfpin-agent/socket]
          env: [{name: PERFPIN_HOST_ROOT, value: /proc/1/root}]
          resources:
            # The monitor's maps stay charged to the pod, so this includes them.
            requests: {cpu: 10m, memory: 192Mi}
          securityContext: {privileged: true, runAsUser: 0}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: pins, mountPath: /run/perfpin, mountPropagation: HostToContainer}
            - {name: cache, mountPath: /var/cache/perfpin}
            - {name: socket, mountPath: /run/perfpin-agent}
      volumes:
        - {name: pins, hostPath: {path: /run/perfpin, type: DirectoryOrCreate}}
        - {name: cache, hostPath: {path: /var/cache/perfpin, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: socket, emptyDir: {}}
        - {name: settings, configMap: {name: perfpin}}
        - {name: token, secret: {secretName: perfpin, defaultMode: 288}} # 0440
