# These expect the scrape job to be named offhook.
groups:
  - name: offhook
    rules:
      - alert: OffhookDown
        expr: up{job="offhook"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Check the service and its log."
      - alert: OffhookNotAccepting
        expr: offhook_accepting == 0
        for: 12m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has taken no calls for longer than a drain lasts. Check its database."
      - alert: OffhookRefusingCalls
        expr: increase(offhook_refusals_total{cause=~"node_limit|overloaded|database"}[5m]) > 0
        for: 6m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing calls ({{ $labels.cause }}). Add a node, or mend the database."
      - alert: OffhookCallsFailing
        expr: |
          sum by (instance) (increase(offhook_calls_total{reason=~"provider_error|internal_error|media_timeout"}[10m])) > 3
          and
          sum by (instance) (rate(offhook_calls_total{reason=~"provider_error|internal_error|media_timeout"}[10m]))
            / sum by (instance) (rate(offhook_calls_total[10m])) > 0.05
        labels: {severity: page}
        annotations:
          summary: "Over 5% of calls on {{ $labels.instance }} end in a fault. Read their end_detail, and run offhook doctor."
      - alert: OffhookWritesWaiting
        expr: min_over_time(offhook_write_queue_length[2m]) > 100
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Records on {{ $labels.instance }} wait in memory. Mend the database or its disk before restarting the node."
      - alert: OffhookAudioLate
        expr: histogram_quantile(0.99, rate(offhook_media_clock_lateness_seconds_bucket[5m])) > 0.02
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Audio leaves {{ $labels.instance }} late. Give the node more CPU, or lower --max-calls."
      - alert: OffhookRegistrationFailed
        expr: offhook_registrations{state="failed"} > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "A trunk cannot register from {{ $labels.instance }}. The node's log names it."
      - alert: OffhookTrunkUnreachable
        expr: offhook_unreachable_trunks > 0
        for: 5m
        labels: {severity: warn}
        annotations:
          summary: "A trunk does not answer pings from {{ $labels.instance }}. GET /v1/trunks shows which."
      - alert: OffhookNodeLost
        expr: sum(increase(offhook_calls_total{reason="node_lost"}[10m])) > 0
        labels: {severity: warn}
        annotations:
          summary: "A node stopped without draining, and its calls were lost."
      - alert: OffhookRepliesSlow
        expr: histogram_quantile(0.95, sum by (le) (rate(offhook_reply_latency_seconds_bucket[10m]))) > 2
        for: 10m
        labels: {severity: warn}
        annotations:
          summary: "One reply in twenty takes over 2 s. The dashboard shows which stage is slow."
      - alert: OffhookProvidersFailing
        expr: sum(increase(offhook_provider_failures_total[10m])) > 10
        labels: {severity: warn}
        annotations:
          summary: "Providers are failing. The log and the calls' timelines name them."
      - alert: OffhookToolsFailing
        expr: sum(rate(offhook_tool_duration_seconds_count{result="failed"}[10m])) / sum(rate(offhook_tool_duration_seconds_count[10m])) > 0.25
        for: 15m
        labels: {severity: warn}
        annotations:
          summary: "Over a quarter of tool calls fail. The calls' timelines say why."
      - alert: OffhookWebhooksGivenUp
        expr: sum(increase(offhook_webhook_attempts_total{status="failed"}[1h])) > 0
        labels: {severity: warn}
        annotations:
          summary: "A webhook was given up. Mend its receiver, and send the delivery again."
      - alert: OffhookPortsRunningOut
        expr: offhook_rtp_ports_in_use / offhook_rtp_ports > 0.8
        for: 5m
        labels: {severity: warn}
        annotations:
          summary: "{{ $labels.instance }} is using over 80% of its RTP ports. Widen --rtp-ports."
      - alert: OffhookDescriptorsRunningOut
        expr: process_open_fds{job="offhook"} / process_max_fds > 0.8
        for: 5m
        labels: {severity: warn}
        annotations:
          summary: "{{ $labels.instance }} is using over 80% of its file descriptors. Raise LimitNOFILE."
