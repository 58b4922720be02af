# Opt-in: sends the verdicts of dlqwatch's rules through Alertmanager.
# Give such families no receiver that pages in dlqwatch, or each failure opens two incidents.
# Replace http://localhost:10942 with the address at which people reach dlqwatch.
groups:
  - name: dlqwatch-routing
    rules:
      # The first line opens the alert, unless the rule is silenced or inhibited. The next keep it open
      # until the rule is seen false, so that neither a silence nor an hour without dlqwatch resolves it.
      # The last give it one owner: the family's, or while dlqwatch is away the one that it had, or else none.
      - alert: DlqwatchRuleFiring
        expr: |
          (
            group by (namespace, job, family, rule, severity) (dlqwatch_rule_firing == 1 unless dlqwatch_rule_suppressed == 1)
            or (
              group by (namespace, job, family, rule, severity) (ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"})
              and group by (namespace, job, family, rule, severity) (last_over_time(dlqwatch_rule_firing[1h]))
              unless max by (namespace, job, family, rule, severity) (dlqwatch_rule_firing) == 0
            )
          )
          * on (namespace, job, family) group_left (owner) topk by (namespace, job, family) (1,
            group by (namespace, job, family, owner) (dlqwatch_family_info)
            or on (namespace, job, family) group by (namespace, job, family, owner) (ALERTS{alertname="DlqwatchRuleFiring"})
            or on (namespace, job, family) group by (namespace, job, family) (dlqwatch_rule_firing)
          )
        annotations:
          # Replicas report the same letters, so each number is the highest of theirs.
          summary: >-
            {{ $labels.family }}: {{ $labels.rule }} is firing.
            {{- $family := printf "namespace=%q, job=%q, family=%q" $labels.namespace $labels.job $labels.family }}
            {{- with printf "max(dlqwatch_family_dlq_messages{%s}) > 0" $family | query }} Dead letters pending: {{ . | first | value | printf "%.0f" }}.{{ end }}
            {{- with printf `topk(1, sum by (reason) (max by (source, dlq, reason) (dlqwatch_dlq_reason_messages{%s, reason!="other"})) > 0)` $family | query }}
            Top reason: {{ . | first | label "reason" }}.{{ end }}
          description: Run dlqwatch inspect {{ $labels.family }} for the letters, or open http://localhost:10942/?family={{ $labels.family }}
          runbook_url: http://localhost:10942/runbooks#{{ $labels.rule }}
