# Alerts on dlqwatch itself. They expect a job label that contains "dlqwatch".
# Replace http://localhost:10942 with the address at which people reach dlqwatch.
groups:
  - name: dlqwatch
    rules:
      - alert: DlqwatchDown
        expr: max by (namespace, job) (up{job=~".*dlqwatch.*"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No dlqwatch process answers.
          description: No process of {{ $labels.job }} can be scraped, so dead letters may page nobody. Restart it with the same --storage.path.
          runbook_url: http://localhost:10942/runbooks#dlqwatchdown

      - alert: DlqwatchDown
        expr: |
          up{job=~".*dlqwatch.*"} == 0
          and on (namespace, job) up{job=~".*dlqwatch.*"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: One dlqwatch process does not answer.
          description: "{{ $labels.instance }} cannot be scraped. Another process of {{ $labels.job }} can."
          runbook_url: http://localhost:10942/runbooks#dlqwatchdown

      # A family that a running process used to report was removed on purpose.
      - alert: DlqwatchShardDown
        expr: |
          group by (namespace, job, family) (last_over_time(dlqwatch_family_info[1d]))
          unless group by (namespace, job, family) (
            last_over_time(dlqwatch_family_info[1d]) and on (namespace, job, instance) up{job=~".*dlqwatch.*"} == 1
          )
          and on (namespace, job) (avg by (namespace, job) (up{job=~".*dlqwatch.*"}) > 0 < 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No dlqwatch process watches a family.
          description: Every process that ran {{ $labels.family }} is down, so its dead letters page nobody.
          runbook_url: http://localhost:10942/runbooks#dlqwatchsharddown

      - alert: DlqwatchAbsent
        expr: absent(up{job=~".*dlqwatch.*"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus has no dlqwatch target.
          description: No job whose name contains dlqwatch has a target. Check service discovery and the deployment.
          runbook_url: http://localhost:10942/runbooks#dlqwatchabsent

      - alert: DlqwatchStalled
        expr: time() - dlqwatch_last_evaluation_timestamp_seconds > 120
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: dlqwatch has stopped evaluating rules.
          description: "{{ $labels.instance }} answers, but its numbers are old and it opens no incident."
          runbook_url: http://localhost:10942/runbooks#dlqwatchstalled

      # This and the next only warn, since dlqwatch's own `blind` rule pages.
      - alert: DlqwatchSourceDown
        expr: max by (namespace, job, source) (dlqwatch_source_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: dlqwatch cannot read a source.
          description: No process can read {{ $labels.source }}. The status page has the error.
          runbook_url: http://localhost:10942/runbooks#dlqwatchsourcedown

      - alert: DlqwatchBlind
        expr: max by (namespace, job, family) (dlqwatch_family_complete) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: dlqwatch cannot read all of a family.
          description: No process can read all of {{ $labels.family }}, so new failures may go unseen.
          runbook_url: http://localhost:10942/runbooks#dlqwatchblind

      # Either nothing gets through, or something is stuck while the rest does. A long queue that drains is neither.
      - alert: DlqwatchCannotPage
        expr: |
          group by (namespace, job, receiver) (
            dlqwatch_notifications_pending > 0 unless increase(dlqwatch_notifications_total[5m]) > 0
            or
            min_over_time(dlqwatch_notifications_pending[30m]) >= (dlqwatch_notifications_pending offset 30m > 0)
          )
          unless on (namespace, job, receiver) dlqwatch_receiver_info{pages="false"}
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: dlqwatch cannot deliver pages.
          description: Events for {{ $labels.receiver }} are not getting through. The status page lists the incidents that someone may not have heard of.
          runbook_url: http://localhost:10942/runbooks#dlqwatchcannotpage

      # The same for a chat or a webhook, which is no reason to wake anyone.
      - alert: DlqwatchCannotPost
        expr: |
          group by (namespace, job, receiver) (
            dlqwatch_notifications_pending > 0 unless increase(dlqwatch_notifications_total[5m]) > 0
            or
            min_over_time(dlqwatch_notifications_pending[30m]) >= (dlqwatch_notifications_pending offset 30m > 0)
          )
          and on (namespace, job, receiver) dlqwatch_receiver_info{pages="false"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: dlqwatch cannot deliver posts.
          description: Events for {{ $labels.receiver }} are not getting through. Pages are not held up by them.
          runbook_url: http://localhost:10942/runbooks#dlqwatchcannotpost

      - alert: DlqwatchCannotStore
        expr: dlqwatch_state_writable == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: dlqwatch cannot write its state file.
          description: "{{ $labels.instance }} still pages, but a restart would forget what has happened since its last write."
          runbook_url: http://localhost:10942/runbooks#dlqwatchcannotstore

      # This only warns, since dlqwatch's own `blind` rule pages.
      - alert: DlqwatchJournalDown
        expr: dlqwatch_journal_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: dlqwatch cannot use its journal.
          description: "{{ $labels.instance }} still pages, but refuses decisions and does not learn of those made through other processes."
          runbook_url: http://localhost:10942/runbooks#dlqwatchjournaldown

      - alert: DlqwatchReloadFailed
        expr: dlqwatch_config_last_reload_successful == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: dlqwatch refused a new configuration.
          description: "{{ $labels.instance }} runs on with the old one, and a restart would fail. Run dlqwatch check."
          runbook_url: http://localhost:10942/runbooks#dlqwatchreloadfailed
