rule_files: [alerts.yml]

scrape_configs:
  # This job scrapes the pods of daemonset.yaml. It adds no `pod` or `container` label, because
  # perfpin's metrics already use those labels for the workload that they measure.
  - job_name: perfpin
    authorization: {credentials_file: /etc/prometheus/perfpin-token}
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [perfpin]}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: http, action: keep}
      # The instance is the node, so that a new pod continues the same series.
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: instance}
