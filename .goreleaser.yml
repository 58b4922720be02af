# Run by `make dist`, which sets the two variables.
version: 2
project_name: dlqwatch

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - main: ./cmd/dlqwatch
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["{{ .Env.DLQWATCH_LDFLAGS }}"]

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - README*
      - dlqwatch.schema.json
      - dlqwatch-include.schema.json
      - docs/*/*
      - examples/*.yml
      - dashboards/*.json
      - dashboards/provisioning
      - alerts/prometheus/*.yml
      - alerts/prometheus/alertmanager

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Exports dead letters and lag on Kafka, NATS JetStream and PostgreSQL, and pages through PagerDuty
    maintainer: dlqwatch
    section: net
    overrides:
      deb:
        dependencies: [ca-certificates, passwd]
      rpm:
        dependencies: [ca-certificates, /usr/sbin/useradd]
    scripts:
      preinstall: deploy/package/preinstall
      postinstall: deploy/package/postinstall
      preremove: deploy/package/preremove
      postremove: deploy/package/postremove
    contents:
      - {src: deploy/package/dlqwatch.service, dst: /usr/lib/systemd/system/dlqwatch.service, file_info: &public {mode: 0644}}
      - {dst: /etc/dlqwatch, type: dir, file_info: {mode: 0750, group: dlqwatch}}
      - {src: deploy/package/dlqwatch.yml, dst: /etc/dlqwatch/dlqwatch.yml, type: config|noreplace, file_info: &private {mode: 0640, group: dlqwatch}}
      - {src: deploy/package/environment, dst: /etc/dlqwatch/environment, type: config|noreplace, file_info: *private}
      - {src: dlqwatch.schema.json, dst: /usr/share/dlqwatch/, file_info: *public}
      - {src: dlqwatch-include.schema.json, dst: /usr/share/dlqwatch/, file_info: *public}
      - {src: examples/*.yml, dst: /usr/share/dlqwatch/examples/, file_info: *public}
      - {src: dashboards/*.json, dst: /usr/share/dlqwatch/dashboards/, file_info: *public}
      - {src: dashboards/provisioning, dst: /usr/share/dlqwatch/provisioning, file_info: *public}
      - {src: alerts/prometheus/*.yml, dst: /usr/share/dlqwatch/prometheus/, file_info: *public}
      - {src: alerts/prometheus/alertmanager, dst: /usr/share/dlqwatch/prometheus/alertmanager, file_info: *public}
      - {src: docs/*/*, dst: /usr/share/doc/dlqwatch/, file_info: *public}
      # Earlier packages had the pages here, and an installed dlqwatch.yml names one of them.
      - {src: docs/reference/*.md, dst: /usr/share/doc/dlqwatch/, file_info: *public}

checksum:
  name_template: checksums.txt
