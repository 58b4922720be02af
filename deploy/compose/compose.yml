# A demonstration: its pages go to the log of `demo`, which stands in for PagerDuty.
# Nothing here asks for a password, so the ports are published on loopback only.
name: dlqwatch

x-locked: &locked
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  dlqwatch:
    <<: *locked
    build: {context: ../.., target: dlqwatch}
    command:
      - --config.file=/etc/dlqwatch/dlqwatch.yml
      - --web.external-url=http://localhost:10942
    environment:
      DEMO_NATS_URL: nats://demo:4222
      DEMO_STAND_IN_URL: http://demo:8080
    volumes:
      - ../../cmd/dlqwatch-demo/dlqwatch.yml:/etc/dlqwatch/dlqwatch.yml:ro
      - state:/var/lib/dlqwatch
    ports: ["127.0.0.1:10942:10942"]
    depends_on: [demo]

  demo:
    <<: *locked
    build: {context: ../.., target: demo}
    command:
      - --workload-only
      - --nats.listen-address=0.0.0.0:4222
      - --stand-in.listen-address=0.0.0.0:8080
    tmpfs: ["/tmp:mode=1777"]

  prometheus:
    <<: *locked
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../alerts/prometheus/dlqwatch.rules.yml:/etc/prometheus/dlqwatch.rules.yml:ro
      - metrics:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /usr/share/dlqwatch/dashboards/overview.json
    volumes:
      - ../../dashboards/provisioning:/etc/grafana/provisioning:ro
      - ../../dashboards:/usr/share/dlqwatch/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]

volumes:
  state:
  metrics:
