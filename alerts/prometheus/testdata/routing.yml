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

  - name: the alert has its owner, and the depth and the top reason of two replicas counted once
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{namespace="shop", job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 1 stale}
      - {series: 'dlqwatch_family_info{namespace="shop", job="dlqwatch", instance="a", family="booking", owner="booking-team"}', values: 1 stale}
      - {series: 'dlqwatch_family_info{namespace="shop", job="dlqwatch", instance="b", family="booking", owner="booking-team"}', values: 1 stale}
      - {series: 'dlqwatch_family_dlq_messages{namespace="shop", job="dlqwatch", instance="a", family="booking"}', values: 2000000 stale}
      - {series: 'dlqwatch_family_dlq_messages{namespace="shop", job="dlqwatch", instance="b", family="booking"}', values: 1999999 stale}
      - {series: 'dlqwatch_family_dlq_messages{namespace="staging", job="dlqwatch", instance="c", family="booking"}', values: 3000000 stale}
      - {series: 'dlqwatch_dlq_reason_messages{namespace="shop", job="dlqwatch", instance="a", family="booking", dlq="one", reason="other"}', values: 1999988 stale}
      - {series: 'dlqwatch_dlq_reason_messages{namespace="shop", job="dlqwatch", instance="a", family="booking", dlq="one", reason="BadSchema"}', values: 5 stale}
      - {series: 'dlqwatch_dlq_reason_messages{namespace="shop", job="dlqwatch", instance="b", family="booking", dlq="one", reason="BadSchema"}', values: 5 stale}
      - {series: 'dlqwatch_dlq_reason_messages{namespace="shop", job="dlqwatch", instance="a", family="booking", dlq="one", reason="Timeout"}', values: 4 stale}
      - {series: 'dlqwatch_dlq_reason_messages{namespace="shop", job="dlqwatch", instance="a", family="booking", dlq="two", reason="Timeout"}', values: 3 stale}
    alert_rule_test:
      - eval_time: 0m
        alertname: DlqwatchRuleFiring
        exp_alerts:
          - exp_labels: {namespace: shop, job: dlqwatch, family: booking, rule: dlq-growth, severity: critical, owner: booking-team}
            exp_annotations:
              summary: "booking: dlq-growth is firing. Dead letters pending: 2000000. Top reason: Timeout."
              description: Run dlqwatch inspect booking for the letters, or open http://localhost:10942/?family=booking
              runbook_url: http://localhost:10942/runbooks#dlq-growth
      # Without dlqwatch it keeps its owner, and gives no number.
      - eval_time: 30m
        alertname: DlqwatchRuleFiring
        exp_alerts:
          - exp_labels: {namespace: shop, job: dlqwatch, family: booking, rule: dlq-growth, severity: critical, owner: booking-team}
            exp_annotations:
              summary: "booking: dlq-growth is firing."
              description: Run dlqwatch inspect booking for the letters, or open http://localhost:10942/?family=booking
              runbook_url: http://localhost:10942/runbooks#dlq-growth

  - name: replicas that disagree about the owner give one alert, which then follows the new one
    interval: 1m
    input_series:
      - {series: 'dlqwatch_rule_firing{job="dlqwatch", instance="a", family="booking", rule="dlq-growth", severity="critical"}', values: 1x5}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="a", family="booking", owner="old"}', values: 1 1 1 stale}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="b", family="booking", owner="new"}', values: _ 1x4}
    promql_expr_test:
      - {eval_time: 2m, expr: 'count(ALERTS{alertname="DlqwatchRuleFiring"})', exp_samples: [{value: 1, labels: "{}"}]}
      - eval_time: 4m
        expr: ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchRuleFiring", alertstate="firing", job="dlqwatch", family="booking", rule="dlq-growth", severity="critical", owner="new"}'}
