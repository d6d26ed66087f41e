rule_files: [alerts.yml]

scrape_configs:
  # The pods of daemonset.yaml. Their own `pod` and `container` labels name what is measured.
  - job_name: perfpin
    authorization: {credentials_file: /etc/prometheus/perfpin-token}
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [perfpin]}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: http, action: keep}
      # So that a new pod goes on with the same series.
      - {source_labels: [__meta_kubernetes_pod_node_name], target_label: instance}
