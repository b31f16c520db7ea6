version: "2"

run:
  build-tags: [e2e, chaos, grpcnotrace]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]

linters:
  default: none
  enable:
    - bodyclose
    - depguard
    - errcheck
    - errorlint
    - ginkgolinter
    - gocritic
    - govet
    - ineffassign
    - misspell
    - noctx
    - revive
    - staticcheck
    - unparam
    - unused

  exclusions:
    paths: [node_modules]
    rules:
      # An error starts with the object that it is about, and a kind is a proper noun.
      - {linters: [staticcheck], text: ST1005, source: 'Errorf\("(Harness|Agent|Workflow|Skill|Run|Entrypoint) %q'}

  settings:
    misspell:
      mode: restricted
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowedPackages:
                - github.com/onsi/ginkgo/v2
                - github.com/onsi/gomega
                - github.com/onsi/gomega/gstruct

    # Imports point only towards the layers that come earlier here; within a layer, Go's ban on
    # cycles keeps the order. Tests are exempt, because they put real parts together.
    depguard:
      rules:
        api:
          list-mode: lax
          files: ["**/api/v1alpha1/**", "!$test"]
          deny:
            - {pkg: bridle.dev/bridle/, desc: it is in a later layer}
            - {pkg: k8s.io/client-go, desc: it would be loaded in every sandbox pod}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it would be loaded in every sandbox pod}
        foundation:
          list-mode: lax
          files: ["**/internal/{record,conversation,expr,gitremote,runtemplate,schema,secret,skill,suggest,clip,lategc,busygc,telemetry}/**", "!**/internal/skill/source/**", "!$test"]
          allow:
            - bridle.dev/bridle/api
            - bridle.dev/bridle/internal/record
            - bridle.dev/bridle/internal/conversation
            - bridle.dev/bridle/internal/expr
            - bridle.dev/bridle/internal/gitremote
            - bridle.dev/bridle/internal/runtemplate
            - bridle.dev/bridle/internal/schema
            - bridle.dev/bridle/internal/secret
            - bridle.dev/bridle/internal/skill
            - bridle.dev/bridle/internal/suggest
            - bridle.dev/bridle/internal/clip
            - bridle.dev/bridle/internal/telemetry
          deny:
            - {pkg: bridle.dev/bridle/, desc: it is in a later layer}
            - {pkg: k8s.io/client-go, desc: it would be loaded in every sandbox pod}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it would be loaded in every sandbox pod}
        plan:
          list-mode: lax
          files: ["**/internal/{plan,protocol}/**", "**/internal/skill/source/**", "!$test"]
          allow:
            - bridle.dev/bridle/api
            - bridle.dev/bridle/internal/record
            - bridle.dev/bridle/internal/conversation
            - bridle.dev/bridle/internal/expr
            - bridle.dev/bridle/internal/gitremote
            - bridle.dev/bridle/internal/runtemplate
            - bridle.dev/bridle/internal/schema
            - bridle.dev/bridle/internal/secret
            - bridle.dev/bridle/internal/skill
            - bridle.dev/bridle/internal/suggest
            - bridle.dev/bridle/internal/clip
            - bridle.dev/bridle/internal/telemetry
            - bridle.dev/bridle/internal/plan
            - bridle.dev/bridle/internal/protocol
          deny:
            - {pkg: bridle.dev/bridle/, desc: it is in a later layer}
            - {pkg: k8s.io/client-go, desc: it would be loaded in every sandbox pod}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it would be loaded in every sandbox pod}
        decisions:
          list-mode: lax
          files: ["**/internal/{manifest,lifecycle}/**", "!$test"]
          allow:
            - bridle.dev/bridle/api
            - bridle.dev/bridle/internal/record
            - bridle.dev/bridle/internal/conversation
            - bridle.dev/bridle/internal/expr
            - bridle.dev/bridle/internal/gitremote
            - bridle.dev/bridle/internal/runtemplate
            - bridle.dev/bridle/internal/schema
            - bridle.dev/bridle/internal/secret
            - bridle.dev/bridle/internal/skill
            - bridle.dev/bridle/internal/suggest
            - bridle.dev/bridle/internal/clip
            - bridle.dev/bridle/internal/telemetry
            - bridle.dev/bridle/config/crd
            - bridle.dev/bridle/internal/plan
            - bridle.dev/bridle/internal/protocol
            - bridle.dev/bridle/internal/manifest
            - bridle.dev/bridle/internal/lifecycle
          deny:
            - {pkg: bridle.dev/bridle/, desc: it is in a later layer}
        state:
          list-mode: lax
          files: ["**/internal/{store,backend,driver,gateway,entrypoint,tenancy,stateapi,pki,https}/**", "!$test"]
          deny:
            - {pkg: bridle.dev/bridle/internal/toolserver, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/sandbox, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/controller, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/runner, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/local, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/runs, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/dashboard, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/cli$, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/cli/, desc: it is in a later layer}
        toolserver:
          list-mode: lax
          files: ["**/internal/toolserver/**", "!$test"]
          allow:
            - bridle.dev/bridle/internal/record
            - bridle.dev/bridle/internal/conversation
            - bridle.dev/bridle/internal/toolserver
          deny:
            - {pkg: bridle.dev/bridle/, desc: the untrusted side knows nothing of Runs}
            - {pkg: k8s.io, desc: it would be loaded in every sandbox pod}
        control:
          list-mode: lax
          files: ["**/internal/{sandbox,controller}/**", "!$test"]
          deny:
            - {pkg: bridle.dev/bridle/internal/runner, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/local, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/runs, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/dashboard, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/cli$, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/cli/, desc: it is in a later layer}
        runner:
          list-mode: lax
          files: ["**/internal/runner/**", "**/cmd/runner/**", "!$test"]
          allow:
            - bridle.dev/bridle/api
            - bridle.dev/bridle/internal/record
            - bridle.dev/bridle/internal/conversation
            - bridle.dev/bridle/internal/expr
            - bridle.dev/bridle/internal/gitremote
            - bridle.dev/bridle/internal/runtemplate
            - bridle.dev/bridle/internal/schema
            - bridle.dev/bridle/internal/secret
            - bridle.dev/bridle/internal/skill
            - bridle.dev/bridle/internal/suggest
            - bridle.dev/bridle/internal/clip
            - bridle.dev/bridle/internal/lategc
            - bridle.dev/bridle/internal/busygc
            - bridle.dev/bridle/internal/telemetry
            - bridle.dev/bridle/internal/plan
            - bridle.dev/bridle/internal/protocol
            - bridle.dev/bridle/internal/toolserver
            - bridle.dev/bridle/internal/runner
          deny:
            - {pkg: bridle.dev/bridle/, desc: a runner reaches the manager only through protocol}
            - {pkg: k8s.io/client-go, desc: it would be loaded in every sandbox pod}
            - {pkg: sigs.k8s.io/controller-runtime, desc: it would be loaded in every sandbox pod}
        runner-parts:
          list-mode: lax
          files: ["**/internal/runner/*/**", "!$test"]
          deny:
            - {pkg: bridle.dev/bridle/internal/runner/agent, desc: the runner injects one loop into the other}
            - {pkg: bridle.dev/bridle/internal/runner/workflow, desc: the runner injects one loop into the other}
        clients:
          list-mode: lax
          files: ["**/internal/{local,runs,agenttest}/**", "!$test"]
          deny:
            - {pkg: bridle.dev/bridle/internal/dashboard, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/cli$, desc: it is in a later layer}
            - {pkg: bridle.dev/bridle/internal/cli/, desc: it is in a later layer}
        readers:
          list-mode: lax
          files: ["**/internal/runs/**", "**/internal/stateapi/*.go", "!$test"]
          deny:
            - {pkg: bridle.dev/bridle/internal/store, desc: a program that only reads a cluster would link SQLite}
            - {pkg: bridle.dev/bridle/internal/stateapi/, desc: a program that only reads a cluster would link SQLite}
            - {pkg: bridle.dev/bridle/internal/local, desc: a program that only reads a cluster would link the runner}
        entrypoint-pod:
          list-mode: lax
          files: ["**/internal/entrypoint/*.go", "**/internal/entrypoint/server/**", "**/cmd/entrypoint/**", "!$test"]
          deny:
            - {pkg: bridle.dev/bridle/internal/store, desc: an Entrypoint's pod reaches the store only through the gateway}
            - {pkg: bridle.dev/bridle/internal/entrypoint/core, desc: an Entrypoint's pod reaches the store only through the gateway}
            - {pkg: k8s.io/client-go, desc: an Entrypoint's pod has no Kubernetes rights}
        product:
          list-mode: lax
          files: ["**/internal/**", "**/cmd/**", "!$test"]
          deny:
            - {pkg: bridle.dev/bridle/test, desc: it is test code}
