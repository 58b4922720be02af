rule_files: [../dlqwatch.rules.yml]
evaluation_interval: 1m

tests:
  - name: both replicas go down, as one alert, and come back
    interval: 1m
    input_series:
      - {series: 'up{job="dlqwatch", instance="a"}', values: 1x4 0x9 1x5}
      - {series: 'up{job="dlqwatch", instance="b"}', values: 1x4 0x9 1x5}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="DlqwatchDown", alertstate="firing"}', exp_samples: []}
      - {eval_time: 6m, expr: 'ALERTS{alertname="DlqwatchDown", alertstate="firing"}', exp_samples: []}
      - eval_time: 12m
        expr: ALERTS{alertname="DlqwatchDown", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchDown", alertstate="firing", job="dlqwatch", severity="critical"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchDown", alertstate="firing"}', exp_samples: []}

  - name: one replica of two only warns, and a restart is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="dlqwatch", instance="a"}', values: 1x20}
      - {series: 'up{job="dlqwatch", instance="b"}', values: 1 0 0 1 1 0x9 1x5}
    promql_expr_test:
      - {eval_time: 2m, expr: 'ALERTS{alertname="DlqwatchDown", alertstate="firing"}', exp_samples: []}
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchDown", alertstate="firing"}', exp_samples: []}
      - eval_time: 12m
        expr: ALERTS{alertname="DlqwatchDown", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchDown", alertstate="firing", job="dlqwatch", instance="b", severity="warning"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchDown", alertstate="firing"}', exp_samples: []}

  - name: a deployment in another namespace does not cover
    interval: 1m
    input_series:
      - {series: 'up{job="dlqwatch", instance="a", namespace="prod"}', values: 0x5}
      - {series: 'up{job="dlqwatch", instance="b", namespace="staging"}', values: 1x5}
    promql_expr_test:
      - eval_time: 5m
        expr: ALERTS{alertname="DlqwatchDown", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchDown", alertstate="firing", job="dlqwatch", namespace="prod", severity="critical"}'}

  - name: both replicas of one shard go down, and one comes back
    interval: 1m
    input_series:
      - {series: 'up{job="dlqwatch", instance="a"}', values: 1x4 0x9 1x5}
      - {series: 'up{job="dlqwatch", instance="b"}', values: 1x4 0x15}
      - {series: 'up{job="dlqwatch", instance="c"}', values: 1x20}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="a", family="booking"}', values: 1x4 stale _x9 1x5}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="b", family="booking"}', values: 1x4 stale}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="c", family="offers"}', values: 1x20}
    promql_expr_test:
      - {eval_time: 4m, expr: 'ALERTS{alertname="DlqwatchShardDown", alertstate="firing"}', exp_samples: []}
      - {eval_time: 6m, expr: 'ALERTS{alertname="DlqwatchShardDown", alertstate="firing"}', exp_samples: []}
      - eval_time: 14m
        expr: ALERTS{alertname="DlqwatchShardDown", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchShardDown", alertstate="firing", job="dlqwatch", family="booking", severity="critical"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchShardDown", alertstate="firing"}', exp_samples: []}
      - {eval_time: 20m, expr: 'ALERTS{alertname="DlqwatchShardDown", alertstate="firing"}', exp_samples: []}

  - name: a shard is replaced by a process that never starts
    interval: 1m
    input_series:
      - {series: 'up{job="dlqwatch", instance="a"}', values: 1x4 stale}
      - {series: 'up{job="dlqwatch", instance="b"}', values: _x5 0x9}
      - {series: 'up{job="dlqwatch", instance="c"}', values: 1x20}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="a", family="booking"}', values: 1x4 stale}
    promql_expr_test:
      - eval_time: 10m
        expr: ALERTS{alertname="DlqwatchShardDown", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchShardDown", alertstate="firing", job="dlqwatch", family="booking", severity="critical"}'}

  - name: a family is removed, or moved, while a replica is down
    interval: 1m
    input_series:
      - {series: 'up{job="dlqwatch", instance="a"}', values: 1x20}
      - {series: 'up{job="dlqwatch", instance="b"}', values: 1x4 0x15}
      - {series: 'up{job="dlqwatch", instance="c"}', values: 1x20}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="a", family="removed"}', values: 1x4 stale}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="b", family="removed"}', values: 1x4 stale}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="b", family="moved"}', values: 1x4 stale}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="c", family="moved"}', values: _x5 1x15}
    promql_expr_test:
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchShardDown", alertstate="firing"}', exp_samples: []}

  - name: with every process down, DlqwatchDown speaks alone
    interval: 1m
    input_series:
      - {series: 'up{job="dlqwatch", instance="a"}', values: 1x4 0x9}
      - {series: 'dlqwatch_family_info{job="dlqwatch", instance="a", family="booking"}', values: 1x4 stale}
    promql_expr_test:
      - {eval_time: 12m, expr: 'ALERTS{alertname="DlqwatchShardDown", alertstate="firing"}', exp_samples: []}
      - eval_time: 12m
        expr: ALERTS{alertname="DlqwatchDown", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchDown", alertstate="firing", job="dlqwatch", severity="critical"}'}

  - name: the last target goes, and returns
    interval: 1m
    input_series:
      - {series: 'up{job="dlqwatch", instance="a"}', values: 1 stale}
      - {series: 'up{job="dlqwatch", instance="b"}', values: 1x9 stale _x9 1x5}
    promql_expr_test:
      - {eval_time: 9m, expr: 'ALERTS{alertname="DlqwatchAbsent", alertstate="firing"}', exp_samples: []}
      - {eval_time: 14m, expr: 'ALERTS{alertname="DlqwatchAbsent", alertstate="firing"}', exp_samples: []}
      - eval_time: 16m
        expr: ALERTS{alertname="DlqwatchAbsent", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchAbsent", alertstate="firing", severity="critical"}'}
      - {eval_time: 20m, expr: 'ALERTS{alertname="DlqwatchAbsent", alertstate="firing"}', exp_samples: []}

  - name: one replica stops evaluating, and resumes
    interval: 1m
    input_series:
      - {series: 'dlqwatch_last_evaluation_timestamp_seconds{job="dlqwatch", instance="a"}', values: 0+60x20}
      - {series: 'dlqwatch_last_evaluation_timestamp_seconds{job="dlqwatch", instance="b"}', values: 0+60x4 240x9 900+60x5}
    promql_expr_test:
      - {eval_time: 6m, expr: 'ALERTS{alertname="DlqwatchStalled", alertstate="firing"}', exp_samples: []}
      - eval_time: 10m
        expr: ALERTS{alertname="DlqwatchStalled", alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="DlqwatchStalled", alertstate="firing", job="dlqwatch", instance="b", severity="critical"}'}
      - {eval_time: 15m, expr: 'ALERTS{alertname="DlqwatchStalled", alertstate="firing"}', exp_samples: []}
