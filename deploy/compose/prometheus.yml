global:
  # Grafana's data source is provisioned with the same interval.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [dlqwatch.rules.yml]

scrape_configs:
  - job_name: dlqwatch
    static_configs:
      - targets: ["dlqwatch:10942"]
