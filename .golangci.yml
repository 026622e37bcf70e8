version: "2"

run:
  allow-parallel-runners: true
  build-tags: [transparency]

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [rela]
    staticcheck:
      # The defaults, less the rewrites that are a matter of taste.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1001, -QF1008]
  exclusions:
    generated: lax
    presets:
      # Unchecked Close, Flush, Remove and printing.
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
