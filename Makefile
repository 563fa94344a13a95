.DEFAULT_GOAL := help
BIN := node_modules/.bin
MOCHA := $(BIN)/mocha --exit $(MOCHA_FLAGS)

.PHONY: help build image release generate format lint programs test test-all test-unit test-cluster test-ecosystem test-node test-upgrade test-image soak mutants bench demo clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts

INSTALLED := node_modules/.package-lock.json

build: $(INSTALLED) ## Build dist/kubesweep.js
	npm run --silent build

TAG = $(shell sed -n 's/^appVersion: //p' config/chart/Chart.yaml)
PLATFORMS = linux/amd64

image: ## Build and push the image; IMAGE=REPOSITORY is required, TAG and PLATFORMS are not
	$(if $(IMAGE),,$(error Say where to push it: make image IMAGE=registry.example.com/platform/kubesweep))
	docker buildx build --platform '$(PLATFORMS)' --tag '$(IMAGE):$(TAG)' --push .

OUT = release

release: $(INSTALLED) ## Assemble a release in OUT; IMAGE=REPOSITORY is required, as are helm and kubectl
	@$(BIN)/tsx scripts/release.ts '$(IMAGE)' '$(OUT)'

generate: $(INSTALLED) ## Rewrite the generated files, such as the CRD
	$(BIN)/tsx scripts/generate.ts

format: $(INSTALLED) ## Format the code
	$(BIN)/prettier --log-level warn --write .

lint: $(INSTALLED) ## Check types, lint rules and formatting
	$(BIN)/tsc
	$(BIN)/eslint --max-warnings 0 .
	$(BIN)/prettier --log-level warn --check .

programs: $(INSTALLED) ## Fetch etcd, Kubernetes and the other programs that tests use
	@$(BIN)/tsx test/support/fetch-programs.ts

# The servers of a test are small and short-lived, so collecting their garbage less often saves much of their CPU time.
test test-cluster test-ecosystem test-node test-upgrade: export GOGC = 800
test test-cluster test-ecosystem test-node test-upgrade: export GOMEMLIMIT = 768MiB

test-all: test test-ecosystem test-node-if-possible ## Run all tests; KUBERNETES_VERSION=1.30 picks another version

test: build programs ## Run the unit and cluster tests
	$(MOCHA) --parallel --jobs 4 'test/cluster/**/*.test.ts' 'test/unit/**/*.test.ts'

test-unit: build ## Run the tests that need no cluster
	$(MOCHA) 'test/unit/**/*.test.ts'

test-cluster: build programs ## Run the tests against a real control plane
	$(MOCHA) --parallel --jobs 4 'test/cluster/**/*.test.ts'

test-ecosystem: build programs ## Run the tests that need Helm, Argo CD, MinIO, Alertmanager, Chromium or a package
	$(MOCHA) --parallel --jobs 3 'test/ecosystem/**/*.test.ts'

test-node: build ## Run the operator as a Pod on a real node; needs root and user namespaces
	@$(BIN)/tsx test/support/fetch-programs.ts node
	$(MOCHA) --parallel --jobs 2 'test/node/**/*.test.ts'

test-upgrade: build ## Upgrade from the previous release on a real node; needs what test-node does, and Git's history
	@$(BIN)/tsx test/support/fetch-programs.ts node
	$(MOCHA) test/upgrade/upgrade.test.ts

.PHONY: test-node-if-possible
test-node-if-possible: $(INSTALLED)
	@lack=$$($(BIN)/tsx test/support/node/print-lack.ts) && \
	if [ -z "$$lack" ] || [ -n '$(REQUIRE_NODE)' ]; then $(MAKE) --no-print-directory test-node; \
	else echo "Left out test-node, which needs $$lack."; fi

test-image: build programs ## Build the image with buildah and see it sweep; needs root; PULL=1 pulls the real base
	PULL='$(PULL)' $(MOCHA) test/image/image.test.ts

soak: build programs ## Run the operator under churn and faults, and check its promises
	node --import tsx test/soak/soak.ts

mutants: build programs ## Break each safeguard in turn, and check that a test notices
	node --import tsx test/soak/mutants.ts

bench: build programs ## Measure speed and memory; QUICK=1 for a short run, ONLY=name for one benchmark
	QUICK='$(QUICK)' ONLY='$(ONLY)' node --import tsx test/bench/bench.ts

demo: build programs ## Play the three failures and a restore on a real control plane; KEEP=1 leaves it running
	@KEEP=$(KEEP) node --import tsx test/demo/demo.ts

clean: ## Remove what was built
	rm -rf dist release
