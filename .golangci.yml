version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        product:
          # The demo runs the same servers as the tests do, and audittest is imported by tests alone.
          files: [$all, "!$test", "!**/internal/testing/**", "!**/cmd/dlqwatch-demo/**", "!**/audittest/**"]
          deny:
            - {pkg: dlqwatch/internal/testing, desc: what users run holds no test rig}
        collectors:
          files: ["**/collectors/**"]
          deny:
            - {pkg: dlqwatch/internal/config, desc: a collector has its own settings and is given a plan}
            - {pkg: dlqwatch/internal/engine, desc: a collector only returns readings}
            - {pkg: dlqwatch/internal/web, desc: a collector only returns readings}
            - {pkg: dlqwatch/alerts, desc: a collector only returns readings}
        kinds:
          files: [$all, "!$test", "!**/internal/sources/**"]
          deny:
            - {pkg: dlqwatch/collectors/kafka$, desc: only internal/sources names a kind; use its descriptor}
            - {pkg: dlqwatch/collectors/jetstream$, desc: only internal/sources names a kind; use its descriptor}
            - {pkg: dlqwatch/collectors/postgres$, desc: only internal/sources names a kind; use its descriptor}
            - {pkg: dlqwatch/collectors/prometheus$, desc: only internal/sources names a kind; use its descriptor}
        receivers:
          files: [$all, "!$test", "!**/alerts/receivers/**"]
          deny:
            - {pkg: dlqwatch/alerts/pagerduty$, desc: only alerts/receivers names a kind; use its notify.Kind}
            - {pkg: dlqwatch/alerts/slack$, desc: only alerts/receivers names a kind; use its notify.Kind}
            - {pkg: dlqwatch/alerts/webhook$, desc: only alerts/receivers names a kind; use its notify.Kind}
        rules:
          files: ["**/rules/*.go", "!$test"]
          deny:
            - {pkg: dlqwatch/, desc: rules are pure and see only numbers}
        engine:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: dlqwatch/internal/web, desc: links come in through engine.Options}
            - {pkg: dlqwatch/dashboards, desc: links come in through engine.Options}
        decode:
          files: ["**/internal/decode/**"]
          list-mode: lax
          allow: [dlqwatch/internal/decode, dlqwatch/internal/message]
          deny:
            - {pkg: dlqwatch/, desc: the decoder knows none of the product's keys}
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      # A table's function fields take a *testing.T without being helpers.
      test:
        begin: false
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A comment is for a contract or a reason, not for repeating a name.
      - linters: [revive]
        text: "^exported: exported (method|const) .* should have comment"

formatters:
  enable:
    - gofumpt
    - goimports
  settings:
    gofumpt:
      module-path: dlqwatch
    goimports:
      local-prefixes: [dlqwatch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
