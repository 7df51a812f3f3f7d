version: "2"

run:
  build-tags: [interop]

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocheckcompilerdirectives
    - gocritic
    - gosec
    - intrange
    - lll
    - makezero
    - misspell
    - modernize
    - nilnesserr
    - nilnil
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        # The protocol knows nothing of configs, or of how a server is started.
        mcp:
          files: ["**/engine/mcp/**", "!$test"]
          deny:
            - {pkg: github.com/sentinel/sentinel/engine/project}
            - {pkg: github.com/sentinel/sentinel/engine/launch}
            - {pkg: github.com/sentinel/sentinel/engine/lock}
        # Reading a project starts nothing.
        project:
          files: ["**/engine/project/**", "!$test"]
          deny:
            - {pkg: github.com/sentinel/sentinel/engine/launch}
        # Judging does no I/O, so that every caller gets the same answer. eval and fit read the files that measure it.
        pure:
          files: ["**/engine/classify/**", "**/engine/enforce/policy/**", "!**/engine/classify/eval/**", "!**/engine/classify/wording/fit/**", "!$test"]
          deny:
            - {pkg: os}
            - {pkg: syscall}
            - {pkg: net$}
            - {pkg: net/http}
            - {pkg: github.com/sentinel/sentinel/engine/state}
            - {pkg: github.com/sentinel/sentinel/engine/evidence}
            - {pkg: github.com/sentinel/sentinel/engine/launch}
            - {pkg: github.com/sentinel/sentinel/engine/project}
            - {pkg: github.com/sentinel/sentinel/engine/mcp/wire}
            - {pkg: github.com/sentinel/sentinel/engine/mcp/probe}
            - {pkg: github.com/sentinel/sentinel/engine/internal/textfile}
            - {pkg: github.com/sentinel/sentinel/engine/internal/git}
        # Enforcement knows nothing of how a call arrives.
        enforce:
          files: ["**/engine/enforce/**", "!$test"]
          deny:
            - {pkg: github.com/sentinel/sentinel/engine/proxy}
            - {pkg: github.com/sentinel/sentinel/engine/hook}
            - {pkg: github.com/sentinel/sentinel/engine/mcp/wire}
            - {pkg: github.com/sentinel/sentinel/engine/mcp/mcpserver}
        # A report shows findings, wherever they come from.
        report:
          files: ["**/engine/report/**", "!$test"]
          deny:
            - {pkg: github.com/sentinel/sentinel/engine/monitor}
            - {pkg: github.com/sentinel/sentinel/engine/demo}
            - {pkg: github.com/sentinel/sentinel/engine/evidence}
        # Reading the evidence starts nothing.
        evidence:
          files: ["**/engine/evidence/**", "!$test"]
          deny:
            - {pkg: github.com/sentinel/sentinel/engine/launch}
    exhaustive:
      default-signifies-exhaustive: true
    gocritic:
      disable-all: true
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${base-path}/internal/lint/rules.go
    gosec:
      excludes:
        - G104 # errcheck does this
        # Sentinel's job is to read the files and start the commands that its user names.
        - G204
        - G304
        - G702
        - G703
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gosec]
      # The two sides of a change are called old and new, as in the standard library.
      - text: redefinition of the built-in function new
        linters: [revive]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/sentinel/sentinel]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
