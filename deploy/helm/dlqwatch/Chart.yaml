apiVersion: v2
name: dlqwatch
description: Exports dead letters and lag on Kafka, NATS JetStream and PostgreSQL, and pages through PagerDuty
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
