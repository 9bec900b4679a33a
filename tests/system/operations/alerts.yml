# For `promtool test rules`. Each alert fires where it should, and not for the healthy twin.
rule_files: [../../../tutorial/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="graphium-satellite", instance="a"}', values: 0x20}
      - {series: 'up{job="graphium-satellite", instance="restarted"}', values: 1x2 0 1x20}
      - {series: 'up{job="other", instance="b"}', values: 0x20}
      - {series: 'graphium_ready{instance="a"}', values: 0x20}
      - {series: 'graphium_ready{instance="joining"}', values: 0x3 1x20}
      - {series: 'graphium_contact_lost{instance="a", graph="osm"}', values: 1x20}
      - {series: 'graphium_contact_lost{instance="briefly", graph="osm"}', values: 0x3 1 1 1 0x9}
      - {series: 'graphium_disk_free_bytes{instance="a"}', values: 5x20}
      - {series: 'graphium_disk_size_bytes{instance="a"}', values: 100x20}
      - {series: 'graphium_disk_free_bytes{instance="b"}', values: 20x20}
      - {series: 'graphium_disk_size_bytes{instance="b"}', values: 100x20}
      - series: 'graphium_http_request_duration_seconds_count{instance="a", route="/status", status="200"}'
        values: 0+95x20
      - series: 'graphium_http_request_duration_seconds_count{instance="a", route="/status", status="500"}'
        values: 0+5x20
      - series: 'graphium_http_request_duration_seconds_count{instance="b", route="/ready", status="503"}'
        values: 0+5x20
      - series: 'graphium_http_request_duration_seconds_count{instance="b", route="/graphs/{graph}/deltas/{digest}", status="503"}'
        values: 0+5x20
    alert_rule_test:
      - alertname: GraphiumDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: graphium-satellite, instance: a}
            exp_annotations: {summary: a cannot be scraped}
      - alertname: GraphiumNotReady
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a is not ready}
      - alertname: GraphiumContactIsLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, graph: osm}
            exp_annotations: {summary: a cannot follow the central of osm}
      - alertname: GraphiumDiskIsFilling
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a has 5% of its disk left}
      - alertname: GraphiumRequestsFail
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a fails 5% of its requests}

  # Two replicas report the same fleet, which gives one alert.
  - interval: 1m
    input_series:
      - {series: 'graphium_diverged{instance="a", graph="osm"}', values: 1x5}
      - {series: 'graphium_diverged{instance="b", graph="osm"}', values: 1x5}
      - {series: 'graphium_diverged{instance="a", graph="fine"}', values: 0x5}
      - {series: 'graphium_holding_seconds{graph="osm"}', values: 0+60x5}
      - {series: 'graphium_holding_seconds{graph="fine"}', values: 2x5}
      - {series: 'graphium_members_silent{instance="a", graph="osm", group="north"}', values: 2x9}
      - {series: 'graphium_members_silent{instance="b", graph="osm", group="north"}', values: 2x9}
      - {series: 'graphium_members_silent{graph="osm", group="fine"}', values: 0x5 1 0x3}
      - {series: 'graphium_members_failing{graph="osm", group="north"}', values: 1x9}
      - {series: 'graphium_members_failing{graph="osm", group="fine"}', values: 0x9}
      - {series: 'graphium_members_behind{graph="osm", group="north"}', values: 3x40}
      - {series: 'graphium_members_behind{graph="osm", group="fine"}', values: 0x20 3x20}
      - {series: 'graphium_jobs_total{graph="osm", kind="activation", result="failed"}', values: 0 1x90}
      - {series: 'graphium_jobs_total{graph="osm", kind="import", result="done"}', values: 0 1x90}
      - {series: 'graphium_jobs_total{graph="osm", kind="layer", result="failed"}', values: 0 1x90}
      - {series: 'graphium_update_failing{graph="osm"}', values: 1x9}
      - {series: 'graphium_update_failing{graph="fine"}', values: 1 0x9}
      - {series: 'graphium_updates_total{graph="fine", result="failed"}', values: 0 1x9}
      - {series: 'graphium_updates_total{result="failed"}', values: 0 1x9}
      - {series: 'graphium_update_unfinished_seconds{graph="osm"}', values: 21600+60x9}
      - {series: 'graphium_update_unfinished_seconds{graph="fine"}', values: 600+60x9}
      - {series: 'graphium_versions_held_back{graph="osm"}', values: 1x9}
      - {series: 'graphium_versions_held_back{graph="fine"}', values: 0x9}
      - {series: 'graphium_current_age_seconds{graph="osm"}', values: 4000000+60x90}
      - {series: 'graphium_current_age_seconds{graph="fine"}', values: 2700000+60x90}
    alert_rule_test:
      - alertname: GraphiumDiverged
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, graph: osm}
            exp_annotations: {summary: The members of osm know history that the central has lost}
      - alertname: GraphiumHoldIsStuck
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, graph: osm}
            exp_annotations: {summary: Reads of osm are being held}
      - alertname: GraphiumMembersAreSilent
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, graph: osm, group: north}
            exp_annotations: {summary: "Silent members of osm in north: 2"}
      - alertname: GraphiumMembersFail
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, graph: osm, group: north}
            exp_annotations: {summary: "Failing members of osm in north: 1"}
      - alertname: GraphiumMembersAreBehind
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, graph: osm, group: north}
            exp_annotations: {summary: "Members of osm that lag in north: 3"}
      - alertname: GraphiumJobFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, graph: osm, kind: activation}
            exp_annotations: {summary: "A job failed in the last hour: activation osm"}
      - {alertname: GraphiumJobFailed, eval_time: 70m, exp_alerts: []}
      - alertname: GraphiumUpdateFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, graph: osm}
            exp_annotations: {summary: The last update of osm failed}
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The last update of an unknown graph failed}
      - alertname: GraphiumUpdateDoesNotEnd
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, graph: osm}
            exp_annotations: {summary: "An update of osm hangs, or was killed"}
      - alertname: GraphiumVersionIsHeldBack
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, graph: osm}
            exp_annotations: {summary: The checks hold back a version of osm}
      - alertname: GraphiumDataIsOld
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, graph: osm}
            exp_annotations: {summary: A current version of osm is over 45 days old}
