# Prometheus alert rules. The runbook in docs/operations.md has a section for each, under the same name.
# Series are summed by `job`, so give each installation a scrape job of its own.
groups:
  - name: detent
    rules:
      - alert: DetentNoLiveNode
        # The second part finds one installation that is down while another is up, for a day after its last scrape.
        expr: |
          absent(detent_ready == 1)
            or (group by (job) (last_over_time(detent_ready[1d])) unless on (job) detent_ready == 1)
              and on () detent_ready == 1
        for: 1m
        labels: { severity: page }
        annotations:
          summary: No node is ready, so nothing fires.
          query: ops/sql/locks-and-nodes.sql

      - alert: DetentIncidentOpen
        # A scrape that may read names gives an alert for each handler, and any other gives one for each kind. Every
        # node reports the whole cluster, but one that is cut off from the database knows only what it last read.
        expr: |
          max by (job, kind, detent_namespace, detent_handler) (
            detent_handler_incidents_open > 0 unless on (job, instance) detent_ready == 0
          )
            or on (job, kind)
          max by (job, kind) (detent_incidents_open > 0 unless on (job, instance) detent_ready == 0)
        labels: { severity: page }
        annotations:
          summary: >-
            A job needs a person: {{ $labels.kind }}
            {{- with $labels.detent_namespace }}, in the namespace {{ . }}{{ end }}
            {{- with $labels.detent_handler }}, for the handler {{ . }}{{ end }}.
          query: ops/sql/incidents.sql

      - alert: DetentNodeNotReady
        expr: detent_ready == 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} is running but cannot fire."
          query: ops/sql/locks-and-nodes.sql

      - alert: DetentBacklogOld
        # Every node reports the whole cluster's backlog.
        expr: max by (job) (detent_backlog_oldest_age_seconds) > 300
        for: 5m
        labels: { severity: page }
        annotations:
          summary: A run has been ready to start for {{ $value | humanizeDuration }}.
          query: ops/sql/backlog.sql

      - alert: DetentRunsLate
        expr: histogram_quantile(0.9, sum by (job, le) (rate(detent_lateness_seconds_bucket[5m]))) > 15
        for: 10m
        labels: { severity: page }
        annotations:
          summary: More than a tenth of runs start over 15 s late.
          query: ops/sql/lateness.sql

      - alert: DetentRunsFailing
        expr: |
          sum by (job) (rate(detent_outcomes_total{outcome=~"failed|expired|lost"}[15m]))
            / sum by (job) (rate(detent_outcomes_total[15m])) > 0.05
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value | humanizePercentage }} of runs end failed, expired or lost."
          query: ops/sql/failures.sql

      - alert: DetentMisfires
        expr: sum by (job) (increase(detent_skips_total{reason=~"misfire|no watcher|backlog"}[15m])) > 0
        labels: { severity: ticket }
        annotations:
          summary: Occurrences were skipped because they could not fire on time.
          query: ops/sql/misfires.sql

      - alert: DetentLockWaits
        expr: histogram_quantile(0.99, sum by (job, le) (rate(detent_lock_wait_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Nodes wait over a second for the trigger lock.
          query: ops/sql/lock-holders.sql

      - alert: DetentTriggerBroken
        expr: sum by (job) (increase(detent_recoveries_total{kind="corrupt_trigger"}[1h])) > 0
        labels: { severity: ticket }
        annotations:
          summary: A trigger went to ERROR, and does not fire until it is reset.
          query: ops/sql/stuck-states.sql

      - alert: DetentRecoveriesRepeat
        # One crash stays in the window for 10 minutes, and so passes in silence.
        expr: sum by (job, kind) (increase(detent_recoveries_total{kind!="corrupt_trigger"}[10m])) > 0
        for: 20m
        labels: { severity: ticket }
        annotations:
          summary: Recoveries of the kind {{ $labels.kind }} keep recurring.
          query: ops/sql/stuck-states.sql
