version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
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
