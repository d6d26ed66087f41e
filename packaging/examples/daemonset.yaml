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
          image: perfpin:1.1.0
          # If an earlier pod left a monitor, upgrade it: it keeps its history, and gets this pod's
          # BPF programs and settings.
          command: [sh, -ec]
          args:
            - |
              if perfpin status >/dev/null 2>&1; then verb=upgrade; else verb=start; fi
              exec perfpin $verb --config /etc/perfpin/default.conf
          securityContext: {privileged: true, runAsUser: 0}
          volumeMounts:
            # perfpin mounts a bpffs here, which must propagate to the node to outlive the pod.
            - {name: pins, mountPath: /run/perfpin, mountPropagation: Bidirectional}
            - {name: cache, mountPath: /var/cache/perfpin}
            - {name: settings, mountPath: /etc/perfpin, readOnly: true}
      containers:
        - name: serve
          image: perfpin:1.1.0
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
        # Without the agent, pods that start later would have truncated stacks and no function names.
        - name: agent
          image: perfpin:1.1.0
          args: [agent, --socket, /run/perfpin-agent/socket]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext: {privileged: true, runAsUser: 0}
          volumeMounts:
            - {name: pins, mountPath: /run/perfpin, mountPropagation: HostToContainer}
            - {name: cache, mountPath: /var/cache/perfpin}
            - {name: socket, mountPath: /run/perfpin-agent}
      volumes:
        - {name: pins, hostPath: {path: /run/perfpin, type: DirectoryOrCreate}}
        - {name: cache, hostPath: {path: /var/cache/perfpin, type: DirectoryOrCreate}}
        - {name: socket, emptyDir: {}}
        - {name: settings, configMap: {name: perfpin}}
        - {name: token, secret: {secretName: perfpin, defaultMode: 288}} # 0440
