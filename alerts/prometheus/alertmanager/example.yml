# An Alertmanager configuration for routing.rules.yml. Merge its route and receiver into yours.
global:
  pagerduty_url: https://events.pagerduty.com/v2/enqueue

route:
  receiver: nobody
  routes:
    - receiver: dlqwatch-oncall
      matchers:
        - alertname = DlqwatchRuleFiring
        - severity =~ "critical|error"
      # One incident for each family and rule. dlqwatch has done the waiting.
      # To page each team, add routes beneath this one that match on `owner`.
      group_by: [namespace, job, family, rule, severity]
      group_wait: 0s
      group_interval: 1m

receivers:
  - name: nobody
  - name: dlqwatch-oncall
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/pagerduty.secret
        severity: "{{ .CommonLabels.severity }}"
        description: "{{ .CommonAnnotations.summary }}"
        component: "{{ .CommonLabels.family }}"
        group: "{{ .CommonLabels.owner }}"
        class: "{{ .CommonLabels.rule }}"
        links:
          - {text: Runbook, href: "{{ .CommonAnnotations.runbook_url }}"}
