version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - predeclared
    - reassign
    - revive
    - unconvert
    - usetesting
    - wastedassign
  settings:
    depguard: # Imports point one way: see docs/architecture.md.
      rules:
        product:
          files: ["!$test", "!**/internal/testing/**"]
          deny: [{ pkg: github.com/pqgpu/parquet-gpu/internal/testing }]
        device:
          files: ["**/internal/device/**", "!$test"]
          deny: [{ pkg: github.com/pqgpu/parquet-gpu/internal/stages }]
        plan:
          files: ["**/internal/plan/**", "!$test"]
          deny: [{ pkg: github.com/pqgpu/parquet-gpu/internal/read }]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: file-length-limit
          arguments: [{ max: 450 }]
        # Stages and options implement signatures that they do not choose.
        - name: unused-parameter
          disabled: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/pqgpu/parquet-gpu]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
