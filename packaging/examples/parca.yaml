# A Parca server that pulls profiles from 'perfpin serve'.
object_storage:
  bucket: {type: FILESYSTEM, config: {directory: ./data}}

scrape_configs:
  - job_name: perfpin
    scrape_interval: 10s
    static_configs:
      - targets: ["127.0.0.1:9477"]
    params:
      # With a cursor, each pull begins where the previous one ended.
      cursor: [parca]
      group-by: ["unit,container,pod,comm"]
    profiling_config:
      pprof_config:
        process_cpu: {enabled: true, path: /debug/pprof/profile, delta: true}
        memory: {enabled: false}
        block: {enabled: false}
        mutex: {enabled: false}
        goroutine: {enabled: false}
