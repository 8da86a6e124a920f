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
      # The paths start at the module's root, so that a folder of the same name elsewhere does not match.
      rules:
        plant:
          files: ["${base-path}/plant/**"]
          list-mode: lax
          deny: &module
            - pkg: github.com/flyball-control/flyball/
              desc: see the import table in docs/architecture.md
          allow:
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/internal/
        fieldbus:
          files: ["${base-path}/fieldbus/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/fieldbus
            - github.com/flyball-control/flyball/internal/
        safety:
          files: ["${base-path}/safety/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/safety
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/fieldbus$
            - github.com/flyball-control/flyball/internal/
        policy:
          files: ["${base-path}/policy/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/policy
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/internal/
        audit:
          files: ["${base-path}/audit/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/audit
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/fieldbus$
            - github.com/flyball-control/flyball/internal/
        maintain:
          files: ["${base-path}/maintain/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/maintain
            - github.com/flyball-control/flyball/plant
            - github.com/flyball-control/flyball/policy/nn$
            - github.com/flyball-control/flyball/audit
            - github.com/flyball-control/flyball/fieldbus$
            - github.com/flyball-control/flyball/internal/
        edge:
          files: ["${base-path}/edge/**"]
          list-mode: lax
          deny:
            - pkg: github.com/flyball-control/flyball/sim
              desc: the controller does not depend on the simulator
            - pkg: github.com/flyball-control/flyball/cmd/
              desc: see the import table in docs/architecture.md
        sim:
          files: ["${base-path}/sim/**"]
          list-mode: lax
          deny:
            - pkg: github.com/flyball-control/flyball/cmd/
              desc: see the import table in docs/architecture.md
        internal:
          files: ["${base-path}/internal/**", "!${base-path}/internal/testkit/**"]
          list-mode: lax
          deny: *module
          allow:
            - github.com/flyball-control/flyball/internal/
        testkit:
          files: ["!$test", "!${base-path}/internal/testkit/**"]
          list-mode: lax
          deny:
            - pkg: github.com/flyball-control/flyball/internal/testkit
              desc: it is only for tests
