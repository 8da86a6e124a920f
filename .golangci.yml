version: "2"

run:
  build-tags: [reference, manual]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/flyball-control/flyball]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      # An example shows a package as a program above it would use it.
      - { path: example_test\.go$, linters: [depguard] }
  settings:
    misspell:
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point one way. Each rule bans the whole module and then allows what the folder may use.
      rules:
        plant:
          files: ["**/plant/**"]
          list-mode: lax
          deny: &module
            - pkg: github.com/flyball-control/flyball/
              desc: see the import table in docs/architecture.md
          allow:
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/internal/
        fieldbus:
          files: ["**/fieldbus/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/fieldbus
            - github.com/flyball-control/flyball/internal/
        safety:
          files: ["**/safety/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/safety
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/fieldbus$
            - github.com/flyball-control/flyball/internal/
        policy:
          files: ["**/policy/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/policy
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/internal/
        audit:
          files: ["**/audit/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/audit
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/fieldbus$
            - github.com/flyball-control/flyball/internal/
        edge:
          files: ["**/edge/**"]
          list-mode: lax
          deny:
            - pkg: github.com/flyball-control/flyball/sim
              desc: the controller does not depend on the simulator
