version: "2"

run:
  build-tags: [gocv_specific_modules, gocv_videoio, gocv_calib3d]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocognit
    - lll
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 25
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # Tests often need exact float comparisons and non-fatal error checks.
      disable: [float-compare, require-error]
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
