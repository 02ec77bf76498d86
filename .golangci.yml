version: "2"
run:
  build-tags: [full]
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A test reads better with 404 than with http.StatusNotFound.
      - {path: _test\.go, linters: [usestdlibvars]}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
