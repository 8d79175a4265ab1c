# Run with `npm run test:alerts`. Each alert is shown silent, and then firing.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one node is cut off, and then the other vanishes
    interval: 1m
    input_series:
      - series: 'detent_ready{job="detent", instance="a"}'
        values: 1x4 0x30
      - series: 'detent_ready{job="detent", instance="b"}'
        values: 1x19 stale
    alert_rule_test:
      - { alertname: DetentNodeNotReady, eval_time: 8m, exp_alerts: [] }
      - alertname: DetentNodeNotReady
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: ticket, job: detent, instance: a }
            exp_annotations:
              summary: a is running but cannot fire.
              query: ops/sql/locks-and-nodes.sql
      - { alertname: DetentNoLiveNode, eval_time: 19m, exp_alerts: [] }
      - alertname: DetentNoLiveNode
        eval_time: 22m
        exp_alerts:
          - exp_labels: { severity: page }
            exp_annotations:
              summary: No node is ready, so nothing fires.
              query: ops/sql/locks-and-nodes.sql

  - name: every node of one installation vanishes, while another is up
    interval: 1m
    input_series:
      - series: 'detent_ready{job="staging", instance="a"}'
        values: 1x60
      - series: 'detent_ready{job="production", instance="b"}'
        values: 1x4 stale _x34 1x20
    alert_rule_test:
      - { alertname: DetentNoLiveNode, eval_time: 4m, exp_alerts: [] }
      - alertname: DetentNoLiveNode
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: page, job: production }
            exp_annotations:
              summary: No node is ready, so nothing fires.
              query: ops/sql/locks-and-nodes.sql
      - { alertname: DetentNoLiveNode, eval_time: 45m, exp_alerts: [] }

  - name: two nodes give one alert for an incident, which a node that is cut off does not keep open
    interval: 1m
    input_series:
      - series: 'detent_incidents_open{job="detent", instance="a", kind="failed"}'
        values: 0x4 1x4 0x10
      - series: 'detent_incidents_open{job="detent", instance="b", kind="failed"}'
        values: 0x4 1x15
      - series: 'detent_ready{job="detent", instance="b"}'
        values: 1x7 0x12
    alert_rule_test:
      - { alertname: DetentIncidentOpen, eval_time: 4m, exp_alerts: [] }
      - alertname: DetentIncidentOpen
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: page, job: detent, kind: failed }
            exp_annotations:
              summary: "A job needs a person: failed."
              query: ops/sql/incidents.sql
      - { alertname: DetentIncidentOpen, eval_time: 10m, exp_alerts: [] }

  - name: a backlog ages, and two nodes give one alert
    interval: 1m
    input_series:
      - series: 'detent_backlog_oldest_age_seconds{job="detent", instance="a"}'
        values: 0+60x20
      - series: 'detent_backlog_oldest_age_seconds{job="detent", instance="b"}'
        values: 0+60x20
    alert_rule_test:
      - { alertname: DetentBacklogOld, eval_time: 8m, exp_alerts: [] }
      - alertname: DetentBacklogOld
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: page, job: detent }
            exp_annotations:
              summary: A run has been ready to start for 12m 0s.
              query: ops/sql/backlog.sql

  - name: runs become late
    interval: 1m
    input_series:
      - series: 'detent_lateness_seconds_bucket{job="detent", instance="a", le="15"}'
        values: 0+100x20 2000x30
      - series: 'detent_lateness_seconds_bucket{job="detent", instance="a", le="60"}'
        values: 0+100x51
      - series: 'detent_lateness_seconds_bucket{job="detent", instance="a", le="+Inf"}'
        values: 0+100x51
    alert_rule_test:
      - { alertname: DetentRunsLate, eval_time: 25m, exp_alerts: [] }
      - alertname: DetentRunsLate
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: page, job: detent }
            exp_annotations:
              summary: More than a tenth of runs start over 15 s late.
              query: ops/sql/lateness.sql

  - name: the lock becomes contended
    interval: 1m
    input_series:
      - series: 'detent_lock_wait_seconds_bucket{job="detent", instance="a", le="1"}'
        values: 0+100x20 2000x30
      - series: 'detent_lock_wait_seconds_bucket{job="detent", instance="a", le="2.5"}'
        values: 0+100x51
      - series: 'detent_lock_wait_seconds_bucket{job="detent", instance="a", le="+Inf"}'
        values: 0+100x51
    alert_rule_test:
      - { alertname: DetentLockWaits, eval_time: 25m, exp_alerts: [] }
      - alertname: DetentLockWaits
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: ticket, job: detent }
            exp_annotations:
              summary: Nodes wait over a second for the trigger lock.
              query: ops/sql/lock-holders.sql

  - name: failures rise from 1 in 81 to 1 in 5
    interval: 1m
    input_series:
      - series: 'detent_outcomes_total{job="detent", instance="a", outcome="succeeded"}'
        values: 0+80x60
      - series: 'detent_outcomes_total{job="detent", instance="a", outcome="failed"}'
        values: 0+1x20 40+20x39
    alert_rule_test:
      - { alertname: DetentRunsFailing, eval_time: 20m, exp_alerts: [] }
      - alertname: DetentRunsFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: ticket, job: detent }
            exp_annotations:
              summary: 20% of runs end failed, expired or lost.
              query: ops/sql/failures.sql

  - name: a misfire counts, and an overlap does not
    interval: 1m
    input_series:
      - series: 'detent_skips_total{job="detent", instance="a", reason="overlap"}'
        values: 0+5x50
      - series: 'detent_skips_total{job="detent", instance="a", reason="misfire"}'
        values: 0x19 1x30
    alert_rule_test:
      - { alertname: DetentMisfires, eval_time: 19m, exp_alerts: [] }
      - alertname: DetentMisfires
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: ticket, job: detent }
            exp_annotations:
              summary: Occurrences were skipped because they could not fire on time.
              query: ops/sql/misfires.sql
      - { alertname: DetentMisfires, eval_time: 40m, exp_alerts: [] }

  - name: a trigger breaks
    interval: 1m
    input_series:
      - series: 'detent_recoveries_total{job="detent", instance="a", kind="corrupt_trigger"}'
        values: 0x9 1x20
    alert_rule_test:
      - { alertname: DetentTriggerBroken, eval_time: 9m, exp_alerts: [] }
      - alertname: DetentTriggerBroken
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: ticket, job: detent }
            exp_annotations:
              summary: A trigger went to ERROR, and does not fire until it is reset.
              query: ops/sql/stuck-states.sql

  - name: workers keep dying, while one node's death passes
    interval: 1m
    input_series:
      - series: 'detent_recoveries_total{job="detent", instance="a", kind="lost_attempt"}'
        values: 0+1x40
      - series: 'detent_recoveries_total{job="detent", instance="a", kind="node"}'
        values: 0 1x40
    alert_rule_test:
      - { alertname: DetentRecoveriesRepeat, eval_time: 15m, exp_alerts: [] }
      - alertname: DetentRecoveriesRepeat
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: ticket, job: detent, kind: lost_attempt }
            exp_annotations:
              summary: Recoveries of the kind lost_attempt keep recurring.
              query: ops/sql/stuck-states.sql
