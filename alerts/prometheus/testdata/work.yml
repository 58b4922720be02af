rule_files: [../dlqwatch.rules.yml]
evaluation_interval: 1m

tests:
  - name: a source is lost to one replica, then to both, and a healthy shard does not hide it
    interval: 1m
    input_series:
      - {series: 'dlqwatch_source_up{job="dlqwatch", instance="a", source="main"}', values: 1 0x29}
      - {series: 'dlqwatch_source_up{job="dlqwatch", instance="b", source="main"}', values: 1x9 0x9 1x10}
      - {series: 'dlqwatch_source_up{job="dlqwatch", instance="c", source="events"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchSourceDown", alertstate="firing"}', exp_samples: []}
      - {eval_time: 14m, expr: 'ALERTS{alertname="DlqwatchSourceDown", alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: ALERTS{alertname="DlqwatchSourceDown", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchSourceDown", alertstate="firing", job="dlqwatch", source="main", severity="warning"}'}
      - {eval_time: 20m, expr: 'ALERTS{alertname="DlqwatchSourceDown", alertstate="firing"}', exp_samples: []}

  - name: a family is lost to one replica, then to both, and a healthy shard does not hide it
    interval: 1m
    input_series:
      - {series: 'dlqwatch_family_complete{job="dlqwatch", instance="a", family="booking"}', values: 1 0x29}
      - {series: 'dlqwatch_family_complete{job="dlqwatch", instance="b", family="booking"}', values: 1x9 0x9 1x10}
      - {series: 'dlqwatch_family_complete{job="dlqwatch", instance="c", family="offers"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchBlind", alertstate="firing"}', exp_samples: []}
      - {eval_time: 14m, expr: 'ALERTS{alertname="DlqwatchBlind", alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: ALERTS{alertname="DlqwatchBlind", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchBlind", alertstate="firing", job="dlqwatch", family="booking", severity="warning"}'}
      - {eval_time: 20m, expr: 'ALERTS{alertname="DlqwatchBlind", alertstate="firing"}', exp_samples: []}

  - name: neither replica delivers, as one alert, until PagerDuty is back
    interval: 1m
    input_series:
      - {series: 'dlqwatch_notifications_pending{job="dlqwatch", instance="a", receiver="oncall"}', values: 0x4 2x9 0x5}
      - {series: 'dlqwatch_notifications_total{job="dlqwatch", instance="a", receiver="oncall"}', values: 7x14 9x5}
      - {series: 'dlqwatch_notifications_pending{job="dlqwatch", instance="b", receiver="oncall"}', values: 0x4 2x9 0x5}
      - {series: 'dlqwatch_notifications_total{job="dlqwatch", instance="b", receiver="oncall"}', values: 7x14 9x5}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}', exp_samples: []}
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing", job="dlqwatch", receiver="oncall", severity="critical"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}', exp_samples: []}

  - name: a chat that cannot be reached only warns
    interval: 1m
    input_series:
      - {series: 'dlqwatch_receiver_info{job="dlqwatch", instance="a", receiver="chat", kind="slack", pages="false"}', values: 1x20}
      - {series: 'dlqwatch_notifications_pending{job="dlqwatch", instance="a", receiver="chat"}', values: 0x4 2x9 0x5}
      - {series: 'dlqwatch_notifications_total{job="dlqwatch", instance="a", receiver="chat"}', values: 7x14 9x5}
      - {series: 'dlqwatch_receiver_info{job="dlqwatch", instance="a", receiver="oncall", kind="pagerduty", pages="true"}', values: 1x20}
      - {series: 'dlqwatch_notifications_pending{job="dlqwatch", instance="a", receiver="oncall"}', values: 0x4 2x9 0x5}
      - {series: 'dlqwatch_notifications_total{job="dlqwatch", instance="a", receiver="oncall"}', values: 7x14 9x5}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchCannotPost", alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: ALERTS{alertname="DlqwatchCannotPost", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchCannotPost", alertstate="firing", job="dlqwatch", receiver="chat", severity="warning"}'}
      - eval_time: 11m
        expr: ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing", job="dlqwatch", receiver="oncall", severity="critical"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchCannotPost", alertstate="firing"}', exp_samples: []}

  - name: a shard that delivers does not hide one that cannot
    interval: 1m
    input_series:
      - {series: 'dlqwatch_notifications_pending{job="dlqwatch", instance="a", receiver="oncall"}', values: 1x10}
      - {series: 'dlqwatch_notifications_total{job="dlqwatch", instance="a", receiver="oncall"}', values: 0x10}
      - {series: 'dlqwatch_notifications_pending{job="dlqwatch", instance="b", receiver="oncall"}', values: 0x10}
      - {series: 'dlqwatch_notifications_total{job="dlqwatch", instance="b", receiver="oncall"}', values: 0+1x10}
    promql_expr_test:
      - eval_time: 10m
        expr: ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing", job="dlqwatch", receiver="oncall", severity="critical"}'}

  - name: a long queue that drains is quiet
    interval: 1m
    input_series:
      - {series: 'dlqwatch_notifications_pending{job="dlqwatch", instance="a", receiver="oncall"}', values: 6000-100x60}
      - {series: 'dlqwatch_notifications_total{job="dlqwatch", instance="a", receiver="oncall"}', values: 0+100x60}
    promql_expr_test:
      - {eval_time: 10m, expr: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}', exp_samples: []}
      - {eval_time: 50m, expr: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}', exp_samples: []}

  - name: one refused event stays while others get through
    interval: 1m
    input_series:
      - {series: 'dlqwatch_notifications_pending{job="dlqwatch", instance="a", receiver="oncall"}', values: 0 1x44 0x5}
      - {series: 'dlqwatch_notifications_total{job="dlqwatch", instance="a", receiver="oncall"}', values: 0+1x51}
    promql_expr_test:
      - {eval_time: 30m, expr: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}', exp_samples: []}
      - eval_time: 40m
        expr: ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing", job="dlqwatch", receiver="oncall", severity="critical"}'}
      - {eval_time: 47m, expr: 'ALERTS{alertname="DlqwatchCannotPage", alertstate="firing"}', exp_samples: []}

  - name: the disk of one replica fails, and is mended
    interval: 1m
    input_series:
      - {series: 'dlqwatch_state_writable{job="dlqwatch", instance="a"}', values: 1x20}
      - {series: 'dlqwatch_state_writable{job="dlqwatch", instance="b"}', values: 1x4 0x9 1x5}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="DlqwatchCannotStore", alertstate="firing"}', exp_samples: []}
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchCannotStore", alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: ALERTS{alertname="DlqwatchCannotStore", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchCannotStore", alertstate="firing", job="dlqwatch", instance="b", severity="warning"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchCannotStore", alertstate="firing"}', exp_samples: []}

  - name: one replica is cut off from the journal, and returns
    interval: 1m
    input_series:
      - {series: 'dlqwatch_journal_up{job="dlqwatch", instance="a"}', values: 1x20}
      - {series: 'dlqwatch_journal_up{job="dlqwatch", instance="b"}', values: 1x4 0x9 1x5}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="DlqwatchJournalDown", alertstate="firing"}', exp_samples: []}
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchJournalDown", alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: ALERTS{alertname="DlqwatchJournalDown", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchJournalDown", alertstate="firing", job="dlqwatch", instance="b", severity="warning"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchJournalDown", alertstate="firing"}', exp_samples: []}

  - name: one replica refuses a reload, and is mended
    interval: 1m
    input_series:
      - {series: 'dlqwatch_config_last_reload_successful{job="dlqwatch", instance="a"}', values: 1x20}
      - {series: 'dlqwatch_config_last_reload_successful{job="dlqwatch", instance="b"}', values: 1x4 0x9 1x5}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="DlqwatchReloadFailed", alertstate="firing"}', exp_samples: []}
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchReloadFailed", alertstate="firing"}', exp_samples: []}
      - eval_time: 11m
        expr: ALERTS{alertname="DlqwatchReloadFailed", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchReloadFailed", alertstate="firing", job="dlqwatch", instance="b", severity="warning"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchReloadFailed", alertstate="firing"}', exp_samples: []}
