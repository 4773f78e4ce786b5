groups:
  - name: muster
    rules:
      - alert: MusterHasNoLeader
        expr: absent(muster_leader{SERIES} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Muster leads, so its pods are not being scheduled.
      - alert: MusterCacheIsStale
        expr: muster_cache_stale{SERIES} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} cannot follow the API server, and evicts nobody meanwhile."
      - alert: MusterVerbsAreSlow
        expr: >-
          histogram_quantile(0.99, sum by (verb, le) (rate(
          muster_verb_duration_seconds_bucket{SERIES,verb=~'filter|prioritize|preempt'}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.verb }} takes over 100 ms, and the scheduling loop waits for it."
      - alert: MusterQueueIsBroken
        expr: min by (queue) (muster_queue_valid{SERIES}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} admits nothing. Its status says why."
      - alert: MusterQueueHasWarning
        expr: max by (queue) (muster_queue_warning{SERIES}) == 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Queue {{ $labels.queue }} is past a limit, or has one that cannot be meant."
      - alert: MusterGroupIsBroken
        expr: max(muster_oldest_broken_group_seconds{SERIES}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A gang has held its nodes for 15 minutes while it is stuck or has too few members.
      - alert: MusterMayNotWatch
        expr: max by (kind) (muster_watch_forbidden{SERIES}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Muster's role does not let it watch {{ $labels.kind }}, so it cannot start or is stale."
      - alert: MusterWorkWaitsLong
        expr: max(muster_oldest_wait_seconds{SERIES}) > 6 * 3600
        for: 10m
        labels: {severity: info}
        annotations:
          summary: Some work has waited for over six hours.
      - alert: MusterReservedRoomIsIdle
        expr: max by (resource) (min_over_time(muster_reserved_idle{SERIES}[5m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Some {{ $labels.resource }} has been kept idle for waiting work for an hour."
      - alert: MusterEvictsSteadily
        expr: sum by (cause) (increase(muster_evictions_total{SERIES}[10m])) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Pods have been evicted for {{ $labels.cause }} for half an hour."
      - alert: MusterCannotDecodeObjects
        expr: sum by (kind) (increase(muster_undecodable_objects_total{SERIES}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Muster could not understand a {{ $labels.kind }}. Its log names which."
      - alert: MusterCertificateExpiresSoon
        expr: >-
          min by (certificate) (muster_certificate_expiry_timestamp_seconds{SERIES}) - time()
          < 14 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Muster's {{ $labels.certificate }} certificate expires within 14 days."
