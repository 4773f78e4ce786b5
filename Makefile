# Every target installs what it needs and lacks. docs/development.md describes them.

PORT ?= 8443
PREFIX ?= /usr/local
WORKERS ?= 2
WORLDS ?= 20000
IMAGE ?= muster:0.2.0
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/muster/bin
PYTHON := /usr/bin/python3

CXX_FILES = $(shell find include src tests -name '*.cpp' -o -name '*.hpp')
SHELL_FILES = $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' .ci manifests scripts tests) scripts/common.sh
PYTHON_FILES := tests scripts/tidy scripts/generate-jobs

# $(call configure,FOLDER,OPTIONS)
configure = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2)
CLANG := -DCMAKE_CXX_COMPILER=clang++-19

# The targets share apt and the machine's cores. Ninja builds in parallel by itself.
.NOTPARALLEL:
.PHONY: build run test unit lint lint-quick tidy format e2e e2e-oldest e2e-operators judge judge-quick soak fuzz bench \
        bench-traces package image image-test newest-libraries install manifests tools clean

build:
	@scripts/install-packages build
	$(call configure,build,-DCMAKE_BUILD_TYPE=Release)
	cmake --build build --target muster

run: build
	@scripts/install-packages run
	@scripts/run-sample $(PORT)

test: lint unit fuzz judge-quick e2e

unit:
	@scripts/install-packages build unit
	$(call configure,build-debug,-DCMAKE_BUILD_TYPE=Debug -DMUSTER_TESTS=ON -DMUSTER_SANITIZE=ON -DMUSTER_WERROR=ON)
	cmake --build build-debug --target unit_tests
	ctest --test-dir build-debug --output-on-failure --no-tests=error -j $$(nproc) $(ARGS)

lint: lint-quick tidy

lint-quick:
	@scripts/install-packages lint tools
	@scripts/install-tools ruff helm biome
	@echo clang-format-19; clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(TOOLS)/ruff check $(PYTHON_FILES)
	$(TOOLS)/ruff format --check $(PYTHON_FILES)
	cd web && $(TOOLS)/biome ci --error-on-warnings .
	tsc -p web
	shellcheck -x $(SHELL_FILES)
	$(TOOLS)/helm lint --strict --quiet --kube-version 1.34.0 charts/muster
	scripts/check-layers

tidy:
	@scripts/install-packages build unit fuzz lint
	$(call configure,build-tidy,$(CLANG) -DCMAKE_BUILD_TYPE=Debug -DMUSTER_TESTS=ON -DMUSTER_FUZZ=ON -DMUSTER_BENCH=ON)
	scripts/tidy build-tidy $(FILES)

format:
	@scripts/install-packages lint tools
	@scripts/install-tools ruff biome
	@echo clang-format-19; clang-format-19 -i $(CXX_FILES)
	$(TOOLS)/ruff format $(PYTHON_FILES)
	cd web && $(TOOLS)/biome check --write --linter-enabled=false .

tools:
	@scripts/install-packages tools
	@scripts/install-tools

e2e: build tools
	@scripts/install-packages run package lint e2e browser
	$(PYTHON) -m pytest -n $(WORKERS) $(ARGS)

# That version has no resource.k8s.io/v1, and no MutatingAdmissionPolicy.
e2e-oldest:
	$(MAKE) e2e KUBERNETES_VERSION=1.30.3 ARGS="--ignore-glob='tests/e2e/test_device*.py' -k 'not mutating_policies and not a_refused_watch_keeps' $(ARGS)"

e2e-operators: build tools
	$(if $(OPERATORS),,$(error set OPERATORS to a folder of programs and CRDs; see docs/development.md))
	@scripts/install-packages run e2e
	OPERATORS="$(OPERATORS)" $(PYTHON) -m pytest tests/operators $(ARGS)

judge: build
	@scripts/install-packages e2e
	PYTHONPATH=tests/e2e $(PYTHON) tests/judge/judge.py $(WORLDS) $(ARGS)

judge-quick:
	$(MAKE) judge WORLDS=600

soak: build tools
	@scripts/install-packages run e2e
	$(PYTHON) -m pytest -s tests/soak $(ARGS)

fuzz:
	@scripts/install-packages build fuzz
	$(call configure,build-fuzz,$(CLANG) -DMUSTER_FUZZ=ON)
	cmake --build build-fuzz --target fuzzers
	tests/fuzz/run build-fuzz $(ARGS)

bench: build tools
	@scripts/install-packages run e2e
	$(call configure,build-bench,-DCMAKE_BUILD_TYPE=Release -DMUSTER_BENCH=ON)
	cmake --build build-bench --target benchmarks
	tests/bench/run build-bench
	PYTHONPATH=tests/e2e $(PYTHON) tests/bench/job_pace.py
	PYTHONPATH=tests/e2e $(PYTHON) tests/bench/usage_report.py
	PYTHONPATH=tests/e2e $(PYTHON) tests/bench/beside_stock.py $(ARGS)
	$(if $(TRACES),$(MAKE) bench-traces,@echo "Set TRACES=FOLDER to measure packing and waiting too.")

bench-traces: build tools
	$(if $(TRACES),,$(error set TRACES to the folder that holds the traces; see docs/performance.md))
	@scripts/install-packages run e2e
	PYTHONPATH=tests/e2e $(PYTHON) tests/bench/waiting.py "$(TRACES)"
	PYTHONPATH=tests/e2e $(PYTHON) tests/bench/lost_work.py "$(TRACES)"
	PYTHONPATH=tests/e2e $(PYTHON) tests/bench/packing.py "$(TRACES)"

package: build
	@scripts/install-packages package
	cpack --config build/CPackConfig.cmake -B build

image:
	scripts/build-image $(IMAGE) $(BASE)

image-test: tools
	@scripts/install-packages run e2e image
	$(PYTHON) -m pytest tests/image $(ARGS)

newest-libraries:
	@scripts/install-packages build
	scripts/build-with-newest

install: build
	cmake --install build --prefix $(PREFIX)

manifests:
	@scripts/install-packages tools
	@scripts/install-tools helm
	cp charts/muster/crds/podgroups.yaml charts/muster/files/
	scripts/render-manifests > manifests/install.yaml.new
	mv manifests/install.yaml.new manifests/install.yaml

clean:
	rm -rf build build-bench build-debug build-fuzz build-newest build-tidy
