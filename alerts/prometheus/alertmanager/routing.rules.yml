# Opt-in: sends the verdicts of dlqwatch's rules through Alertmanager.
# Give such families no receiver in dlqwatch, or each failure opens two incidents.
# Replace http://localhost:10942 with the address at which people reach dlqwatch.
groups:
  - name: dlqwatch-routing
    rules:
      # The first line opens the alert, unless the rule is silenced or inhibited. The rest keeps it open
      # until the rule is seen false, so that neither a silence nor an hour without dlqwatch resolves it.
      - alert: DlqwatchRuleFiring
        expr: |
          group by (namespace, job, family, rule, severity) (dlqwatch_rule_firing == 1 unless dlqwatch_rule_suppressed == 1)
          or (
            group by (namespace, job, family, rule, severity) (ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"})
            and group by (namespace, job, family, rule, severity) (last_over_time(dlqwatch_rule_firing[1h]))
            unless max by (namespace, job, family, rule, severity) (dlqwatch_rule_firing) == 0
          )
        annotations:
          summary: "{{ $labels.family }}: {{ $labels.rule }} is firing."
          description: Run dlqwatch inspect {{ $labels.family }} for the letters, or open http://localhost:10942/?family={{ $labels.family }}
          runbook_url: http://localhost:10942/runbooks#{{ $labels.rule }}
