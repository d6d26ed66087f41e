# Prometheus alerting rules for the metrics of 'perfpin serve'.
groups:
  - name: perfpin
    rules:
      - alert: PerfpinServerDown
        expr: up{job="perfpin"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The server on {{ $labels.instance }} does not answer. Its monitors may still record.

      - alert: PerfpinNoMonitor
        expr: perfpin_monitors == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The server on {{ $labels.instance }} can read no monitor. Its /healthz says why.

      - alert: PerfpinUnhealthy
        expr: perfpin_healthy == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Monitor {{ $labels.monitor }} on {{ $labels.instance }} has a problem. Run 'perfpin status' there.

      - alert: PerfpinStacksWaiting
        expr: >-
          sum without (end) (rate(perfpin_user_stacks_total{end=~"waiting|guessed"}[15m]))
          / rate(perfpin_samples_stored_total[15m]) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of the stacks on {{ $labels.instance }} are waiting for an unwind table. Run the sync timer or the agent.

      - alert: PerfpinCgroupsUntracked
        expr: increase(perfpin_untracked_cgroups_total[15m]) > 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: Cgroups on {{ $labels.instance }} got no slot. Raise --max-cgroups.

      - alert: PerfpinCgroupsOmitted
        expr: perfpin_omitted_cgroups > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Sums over {{ $labels.instance }} lack some cgroups. Raise --max-series, or scrape with depth=.

  - name: cgroups
    rules:
      - alert: CgroupOomKill
        expr: increase(perfpin_cgroup_oom_kills_total[10m]) > 0
        for: 0m
        labels: {severity: critical}
        annotations:
          summary: The OOM killer ended a process of {{ $labels.cgroup }} on {{ $labels.instance }}. Run 'perfpin exits' there.

      - alert: CgroupMemoryNearLimit
        expr: perfpin_subtree_memory_bytes / perfpin_subtree_memory_limit_bytes > 0.95
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Cgroup {{ $labels.cgroup }} on {{ $labels.instance }} has over 95% of its memory limit in use, page cache included.

      - alert: CgroupThrottled
        expr: rate(perfpin_cgroup_throttled_seconds_total[5m]) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Cgroup {{ $labels.cgroup }} on {{ $labels.instance }} is held back by its CPU quota. Raise its cpu.max.

      - alert: PerfpinCrash
        expr: time() - perfpin_cgroup_last_exit_time_seconds{kind="crash"} < 600
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: A process of {{ $labels.cgroup }} on {{ $labels.instance }} has crashed. Run 'perfpin why --cgroup {{ $labels.cgroup }}' there.
