SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

# Static binaries run in any image, and one setting lets every target share Go's build cache.
export CGO_ENABLED := 0
# gRPC's debug page links html/template, which makes the linker keep every method: 40 MB a binary.
# Without paths in what is compiled, every clone shares that cache too.
export GOFLAGS := $(shell go env GOFLAGS) -tags=grpcnotrace -trimpath

VERSION := $(shell awk '/^appVersion:/ { print $$2 }' charts/bridle/Chart.yaml)
BUILD := go build -ldflags=-X=bridle.dev/bridle/internal/cli.Version=$(VERSION) -o bin/
PACKAGES ?= ./...
PROCS ?= 3
# Some suites mostly wait, so one more than there are cores runs at a time.
SUITES ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
VULNDB ?= https://vuln.go.dev
SCAN ?= symbol

# What is shipped is built and scanned with a Go that has no known flaws, whichever is installed.
dist vuln test-release-go: export GOTOOLCHAIN := go1.27.3

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: demo
demo: install ## Start a cluster, install Bridle and run an agent that uses tools
	hack/cluster.sh run go run ./test/demo

.PHONY: tutorial
tutorial: ## Open the shell of docs/tutorial.md, with a scripted model
	$(BUILD) ./cmd/kubectl-bridle
	PATH="$(CURDIR)/bin:$$PATH" go run ./test/tutorial/shell

.PHONY: tutorial-cluster
tutorial-cluster: install ## The same on the test cluster, with Bridle installed
	$(BUILD) ./cmd/kubectl-bridle
	PATH="$(CURDIR)/bin:$$PATH" hack/cluster.sh run go run ./test/tutorial/shell -cluster

.PHONY: build
build: ## Put manager, runner, toolserver and kubectl-bridle in bin/
	$(BUILD) ./cmd/...

.PHONY: install
install: modules ## Install this checkout into the test cluster, starting it if need be
	hack/install.sh

.PHONY: generate
generate: ## Regenerate deep copies, CRDs, RBAC and the API reference
	hack/generate.sh

.PHONY: lint
lint: ## Lint and type-check the Go, TypeScript, JavaScript, Python and shell code
	hack/lint.sh

.PHONY: test
test: ## Run every suite that needs no node (PACKAGES=./internal/store/...)
	hack/test-env.sh go test -p $(SUITES) -vet=off -timeout 20m $(PACKAGES)

.PHONY: test-release-go
test-release-go: test ## The same with the Go that builds releases
	go vet $(PACKAGES)

# The programs that suites build stay static, as they are shipped.
.PHONY: test-race
test-race: ## The same under the race detector, which needs a C compiler
	hack/test-env.sh env CGO_ENABLED=1 go test -race -exec 'env CGO_ENABLED=0' -p $(SUITES) -vet=off -timeout 40m $(PACKAGES)

.PHONY: compile-race
compile-race:
	CGO_ENABLED=1 go list -race -export -test -deps $(PACKAGES) >/dev/null

.PHONY: test-e2e
test-e2e: modules ## Run the end-to-end suite on the test cluster (FOCUS=regexp, PROCS=3)
	hack/test-e2e.sh --procs=$(PROCS) --focus="$${FOCUS:-}"

.PHONY: test-dist
test-dist: modules ## Install what `make dist` built into the test cluster, and run an agent with it alone
	BRIDLE_TEST_DIST="$(CURDIR)/dist" hack/test-e2e.sh --focus='The packages'

.PHONY: chaos
chaos: modules ## Prove the promises under faults (SCENARIO=short|overload|retries|journals|upgrade|released|restore|nodes|soak, STORE, SEED)
	hack/chaos.sh

.PHONY: fuzz
fuzz: ## Run each fuzz target (FUZZ=regexp, FUZZTIME=3m)
	hack/fuzz.sh

.PHONY: vuln
vuln: ## Look for known vulnerabilities with govulncheck (VULNDB=URL, SCAN=symbol|module)
	govulncheck=$$(hack/tool.sh govulncheck) && "$$govulncheck" -db $(VULNDB) -scan $(SCAN) $(if $(filter module,$(SCAN)),-C cmd/manager,./cmd/...)

.PHONY: record-examples
record-examples: modules ## Record the examples' tests again, with the scripted model (FOCUS=an example's name)
	BRIDLE_RECORD_EXAMPLES=1 hack/test-env.sh go test ./internal/cli -count=1 -ginkgo.focus='The tests of the example $(FOCUS)'

.PHONY: bench
bench: modules ## Measure Bridle beside its peers (SCENARIOS=targets,features, STORE, BENCH=regexp or none, PUBLISH=1)
	hack/bench.sh

.PHONY: dist
dist: ## Build the CLI, the images, the chart and install.yaml in dist/ (REGISTRY=...)
	hack/dist.sh

# What runs on the test cluster's network can download nothing.
.PHONY: modules
modules:
	@go mod download
