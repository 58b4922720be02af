rule_files: [../alertmanager/routing.rules.yml]
evaluation_interval: 1m

tests:
  - name: two replicas give one alert, until both see the rule false
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 0 0 1x3 0x5}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 0x11}
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="b", family="booking", rule="dlq-growth", severity="critical"}', values: 0 0 0 1x4 0x3}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="b", family="booking", rule="dlq-growth", severity="critical"}', values: 0x11}
    promql_expr_test:
      - {eval_time: 1m, expr: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}', exp_samples: []}
      - eval_time: 2m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical"}'}
      - eval_time: 4m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical"}'}
      - eval_time: 7m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical"}'}
      - {eval_time: 8m, expr: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}', exp_samples: []}

  - name: two shards give an alert each
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 1x2}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 0x2}
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="b", family="offers", rule="dlq-growth", severity="critical"}', values: 1x2}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="b", family="offers", rule="dlq-growth", severity="critical"}', values: 0x2}
    promql_expr_test:
      - eval_time: 1m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical"}'}
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="offers", rule="dlq-growth", severity="critical"}'}

  - name: a suppressed rule opens nothing until the suppression ends
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 1x10}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 1x4 0x5}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}', exp_samples: []}
      - eval_time: 5m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical"}'}

  - name: a silence does not resolve an open alert
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 1x19 0x2}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 0 0 1x20}
    promql_expr_test:
      - eval_time: 19m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical"}'}
      - {eval_time: 20m, expr: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}', exp_samples: []}

  - name: an outage of dlqwatch does not resolve it
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 1 1 stale _x28 0x2}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 0 0 stale _x28 0x2}
    promql_expr_test:
      - eval_time: 30m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical"}'}
      - {eval_time: 31m, expr: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}', exp_samples: []}

  - name: a rule that is removed resolves after an hour
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 1 1 stale}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 0 0 stale}
    promql_expr_test:
      - eval_time: 59m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical"}'}
      - {eval_time: 63m, expr: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}', exp_samples: []}

  - name: the alert names its family, its rule and its runbook
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: "1"}
      - {series: 'dlqwatch_rule_suppressed{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: "0"}
    alert_rule_test:
      - eval_time: 0m
        alertname: DlqwatchRuleFiring
        exp_alerts:
          - exp_labels: {job: dlqwatch, family: booking, rule: dlq-growth, severity: critical}
            exp_annotations:
              summary: "booking: dlq-growth is firing."
              description: Run dlqwatch inspect booking for the letters, or open http://localhost:10942/?family=booking
              runbook_url: http://localhost:10942/runbooks#dlq-growth
