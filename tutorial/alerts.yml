# What to do for each alert is in docs/guides/operations.md.
# Every replica of a central reports the whole fleet, so those figures are taken by `max`.
groups:
  - name: graphium-servers
    rules:
      - alert: GraphiumDown
        expr: up{job=~"graphium.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"

      - alert: GraphiumNotReady
        expr: graphium_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready"

      # A 502 is a failed rollout, and satellites get 503 by design while a download is being made.
      - alert: GraphiumRequestsFail
        expr: |
          sum by (job, instance) (rate(graphium_http_request_duration_seconds_count{
            status=~"500|503", route!~"/ready|.*/(deltas|layer-updates)/.*"}[5m]))
          / sum by (job, instance) (rate(graphium_http_request_duration_seconds_count[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests"

      - alert: GraphiumDiskIsFilling
        expr: graphium_disk_free_bytes / graphium_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk left"

      - alert: GraphiumContactIsLost
        expr: graphium_contact_lost == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot follow the central of {{ $labels.graph }}"

  - name: graphium-fleet
    rules:
      - alert: GraphiumDiverged
        expr: max by (graph) (graphium_diverged) == 1
        labels: {severity: critical}
        annotations:
          summary: "The members of {{ $labels.graph }} know history that the central has lost"

      - alert: GraphiumHoldIsStuck
        expr: max by (graph) (graphium_holding_seconds) > 30
        labels: {severity: critical}
        annotations:
          summary: "Reads of {{ $labels.graph }} are being held"

      - alert: GraphiumMembersAreSilent
        expr: max by (graph, group) (graphium_members_silent) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Silent members of {{ $labels.graph }} in {{ $labels.group }}: {{ $value }}"

      - alert: GraphiumMembersFail
        expr: max by (graph, group) (graphium_members_failing) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Failing members of {{ $labels.graph }} in {{ $labels.group }}: {{ $value }}"

      - alert: GraphiumMembersAreBehind
        expr: max by (graph, group) (graphium_members_behind) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Members of {{ $labels.graph }} that lag in {{ $labels.group }}: {{ $value }}"

      - alert: GraphiumJobFailed
        expr: |
          max by (graph, kind) (increase(graphium_jobs_total{result="failed", kind!="layer"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A job failed in the last hour: {{ $labels.kind }} {{ $labels.graph }}"

      # An update of a graph that does not exist is counted without a graph.
      - alert: GraphiumUpdateFailed
        expr: |
          max by (graph) (graphium_update_failing) == 1
          or max by (graph) (increase(graphium_updates_total{graph="", result="failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: "The last update of {{ or $labels.graph `an unknown graph` }} failed"

      - alert: GraphiumUpdateDoesNotEnd
        expr: max by (graph) (graphium_update_unfinished_seconds) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "An update of {{ $labels.graph }} hangs, or was killed"

      - alert: GraphiumVersionIsHeldBack
        expr: max by (graph) (graphium_versions_held_back) > 0
        labels: {severity: warning}
        annotations:
          summary: "The checks hold back a version of {{ $labels.graph }}"

      - alert: GraphiumDataIsOld
        expr: max by (graph) (graphium_current_age_seconds) > 45 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A current version of {{ $labels.graph }} is over 45 days old"
