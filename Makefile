BUILD ?= build

.DELETE_ON_ERROR:
.PHONY: test lint bench kernels emulator

# Tests and lint ----------------------------------------------------------------------------------

EMULATOR := $(BUILD)/emulator/libcuda.so.1
WITH_EMULATOR := LD_LIBRARY_PATH=$(abspath $(dir $(EMULATOR)))

$(BUILD)/gotestsum:
	GOBIN=$(abspath $(BUILD)) go install gotest.tools/gotestsum@v1.13.0

# gotestsum ends with each test that was skipped, and why. Go's test cache does not notice a
# change of driver, hence -count=1.
GO_TEST := $(BUILD)/gotestsum --format-hide-empty-pkg -- -count=1

# The slowest packages go first, so that the others run beside them.
test: emulator $(BUILD)/gotestsum
	$(WITH_EMULATOR) $(GO_TEST) $(TESTFLAGS) ./pqgpu/... ./...
	@if nvidia-smi -L >/dev/null 2>&1; then set -x; $(GO_TEST) $(TESTFLAGS) ./...; \
	else echo 'Skipped: a real GPU, since there is none. The kernels ran on the emulator.'; fi
	@echo 'Not part of this target: make test-large test-writers race test-handoffs test-stores test-manual'

# The tests of strings beyond 2 and 4 GiB. They need about 9 GB of memory.
.PHONY: test-large
test-large: $(BUILD)/gotestsum
	PQGPU_LARGE_TESTS=1 $(GO_TEST) $(TESTFLAGS) ./pqgpu -run 'Over[24]GiB|LargeStringMap'

# golangci-lint caches its findings with their paths, so checkouts cannot share a cache.
lint lint-stores: export GOLANGCI_LINT_CACHE := $(abspath $(BUILD))/lint-cache

lint:
	golangci-lint run
	git ls-files '*.cu' '*.cuh' '*.cc' '*.c' '*.h' | xargs clang-format --dry-run --Werror
	ruff check bench examples python testdata
	ruff format --check bench examples python testdata
	MYPYPATH=python mypy --config-file bench/pyproject.toml bench
	mypy --config-file python/pyproject.toml python/pqgpu examples/python

# Holds what reads believe of statistics against the values, for each type from six other writers,
# filters against DuckDB, Rows against parquet-go, and a Delta table against delta-rs. PYTHON needs pyarrow, Polars,
# DuckDB, fastparquet and deltalake.
.PHONY: test-writers
test-writers:
	rm -rf $(BUILD)/writers && mkdir -p $(BUILD)/writers
	go -C testdata/writers run . $(abspath $(BUILD))/writers
	$(PYTHON) testdata/writers/write.py $(BUILD)/writers
	PQGPU_WRITERS=$(abspath $(BUILD))/writers go test -count=1 $(TESTFLAGS) ./internal/cli -run OtherWriters
	$(PYTHON) testdata/writers/filters.py $(BUILD)/filters
	PQGPU_FILTERS=$(abspath $(BUILD))/filters go test -count=1 $(TESTFLAGS) ./pqgpu -run DuckDB
	go -C testdata/parquetgo test -count=1 $(TESTFLAGS) .
	go build -o $(BUILD)/writers/ ./cmd/pqgpu
	$(PYTHON) testdata/writers/delta.py $(BUILD)/writers/pqgpu $(BUILD)/delta

# Every package that starts goroutines or serves several, under the race detector. It leaves out
# the long comparisons of values, whose reads other tests make too.
LONG_TESTS := Corpus|Random|IndexAccepts|EverySelection|SkippingPages|TablesAndSeeks|SplitsCarry|PeaksAt|Over32767
LONG_TESTS := $(LONG_TESTS)|BatchesSpanSteps|ExportedAPI|AllocationsGrow|AThousandthOf
CONCURRENT := cli cli/floor device/backend arrays/hostcopy device/cuda format/footer format/hostcodec \
	host/hostmem host/parallel plan/dataset plan/listing plan/prune plan/store plan/store/retry read/account read/fetch read/measure read/pagegroup read/schedule testing/emulator
.PHONY: race
race: emulator $(BUILD)/gotestsum
	$(WITH_EMULATOR) $(GO_TEST) -race -skip '$(LONG_TESTS)' ./pqgpu/... ./arrowdev ./pqhttp $(CONCURRENT:%=./internal/%)

# Builds without cgo for each platform. Run it after a change to build tags, assembly or system calls.
.PHONY: platforms
platforms:
	set -e; for platform in linux/amd64 linux/arm64 darwin/arm64 windows/amd64; do \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build ./cmd/pqgpu ./bitmaps ./stringoffsets; \
	done

# Fuzzing (see docs/testing.md) -------------------------------------------------------------------

FUZZTIME ?= 1m
FUZZ := $(abspath $(BUILD))/fuzz.test

.PHONY: fuzz fuzz-selftest $(FUZZ)
$(FUZZ):
	go test -c -fuzz=Fuzz -o $@ ./fuzz

fuzz: emulator $(FUZZ)
	@set -e; export $(WITH_EMULATOR); cd fuzz; targets=$$($(FUZZ) -test.list '^Fuzz'); \
	for target in $$targets; do \
		echo "== $$target"; \
		$(FUZZ) -test.run '^$$' -test.fuzz "^$$target\$$" -test.fuzztime $(FUZZTIME) \
			-test.fuzzcachedir $(abspath $(BUILD))/fuzz-corpus $(FUZZFLAGS); \
	done

fuzz-selftest: emulator $(FUZZ)
	fuzz/selftest.sh $(BUILD)

# Hand-offs (see docs/handoffs.md) ----------------------------------------------------------------

.PHONY: libpqgpu wheel pqcu test-handoffs

# It is a module of its own, for the clouds' SDKs. Go writes a header of its own beside the library, which is not ours.
libpqgpu:
	go -C cmd/libpqgpu build -tags disable_grpc_modules -buildmode=c-shared -o $(abspath $(BUILD))/libpqgpu.so \
		-ldflags='-s -extldflags=-Wl,--version-script=$(CURDIR)/cmd/libpqgpu/exports.map' .
	rm $(BUILD)/libpqgpu.h

# PYTHON needs pip, setuptools, auditwheel and its own headers. auditwheel finds the oldest glibc that the wheel runs on.
wheel: libpqgpu
	rm -rf $(BUILD)/python $(BUILD)/*.whl && cp -r python $(BUILD)/python
	cp $(BUILD)/libpqgpu.so cmd/libpqgpu/pqgpu.h $(BUILD)/python/pqgpu/ && cp LICENSE $(BUILD)/python/
	$(PYTHON) -m pip wheel --quiet --no-index --no-build-isolation --wheel-dir $(BUILD)/python $(abspath $(BUILD))/python
	$(PYTHON) -m auditwheel repair --wheel-dir $(BUILD) $(BUILD)/python/*.whl

# CUDA is a toolkit of version 12. Unlike CGO_CFLAGS, these variables leave Go's cache in use.
CUDA ?= /usr/local/cuda

pqcu api test-manual: export CPATH := $(CUDA)/include
pqcu api test-manual: export LIBRARY_PATH := $(CUDA)/lib64/stubs:$(CUDA)/lib/stubs
pqcu:
	go -C pqcu vet ./...
	go -C pqcu build -o $(abspath $(BUILD))/contains ./contains

# The tests import the wheel, from a folder outside the checkout.
test-handoffs: wheel emulator
	set -e; site=$$(mktemp -d); trap 'rm -rf $$site' EXIT; \
	$(PYTHON) -m pip install --quiet --no-index --root-user-action ignore --target $$site $(BUILD)/*.whl; \
	nvidia-smi -L >/dev/null 2>&1 || export $(WITH_EMULATOR); \
	PYTHONPATH=$$site:examples/python PQGPU_CONTAINS=$(wildcard $(BUILD)/contains) \
		$(PYTHON) -m unittest discover -s python/tests

# Object stores, Beam and Iceberg (see docs/stores.md and docs/tables.md) -------------------------

.PHONY: lint-stores test-stores

MODULES := pqblob pqbeam pqiceberg

# The cloud SDKs, Beam and Iceberg compile faster without optimisation. None of these packages is in the
# library's own build, whose cache so stays in use. The tag keeps xDS out of Google's storage
# client, which Prism imports.
HEAVY := cloud.google.com github.com/Azure github.com/AzureAD github.com/apache/beam github.com/aws github.com/google/s2a-go github.com/moby \
	github.com/antlr4-go github.com/apache/iceberg-go github.com/stretchr github.com/substrait-io github.com/twmb \
	go.opentelemetry.io gocloud.dev google.golang.org/api google.golang.org/genproto/googleapis/api
lint-stores test-stores test-manual test-handoffs api: export GOFLAGS := $(shell go env GOFLAGS) -tags=disable_grpc_modules \
	$(HEAVY:%='-gcflags=%/...=-N -l -dwarf=false')
lint-stores test-stores test-handoffs api: export GOGC := 400

# These two linters, like the vet in "go test", would analyse the source of every dependency.
STORES_LINTFLAGS ?= --disable govet,staticcheck
lint-stores:
	for module in $(MODULES) cmd/libpqgpu; do (cd $$module && golangci-lint run $(STORES_LINTFLAGS)) || exit; done

# The tests have no network, so "go list" first downloads what they import.
test-stores: emulator
	for module in $(MODULES); do go -C $$module list -deps -test ./... >/dev/null || exit; done
	printf '%s\n' $(MODULES) | $(WITH_EMULATOR) .ci/isolated \
		xargs -P2 -I{} go -C {} test -count=1 -vet=off $(TESTFLAGS) ./...

# The manual, and installing ----------------------------------------------------------------------

.PHONY: test-manual pin

test-manual:
	$(PYTHON) testdata/manual.py
	.ci/install

# A module that is installed ignores its replace lines, so it must require a commit of the others that exists.
pin:
	set -e; version=v0.0.0-$$(TZ=UTC0 git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h); \
	sed -i -E "s|^(\tgithub.com/pqgpu/parquet-gpu[a-z/]*) v[^ ]*|\1 $$version|" $$(git ls-files '*/go.mod')

# The released interface (see docs/architecture.md) -----------------------------------------------

.PHONY: api

$(BUILD)/apidiff:
	GOBIN=$(abspath $(BUILD)) go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5

# APIFLAGS=--record makes today's interface the released one.
api: $(BUILD)/apidiff libpqgpu
	go build -o $(BUILD)/ ./cmd/pqgpu
	api/check $(APIFLAGS) $(BUILD)

# Benchmarks --------------------------------------------------------------------------------------

# Measures the tables of docs/performance.md, and writes them there with BENCHFLAGS="--write docs/performance.md".
# PYTHON needs numpy and pyarrow, and the peers that are to be timed. The loaders' tables need PyTorch and the wheel.
# WORKLOADS names some of those in bench/make_workloads.py.
PYTHON ?= python3
BENCH_DIR ?= $(BUILD)/workloads
SCALE ?= 1

bench:
	@go build -o $(BUILD)/ ./cmd/pqgpu ./bench/arrowgo ./bench/distant
	@go -C bench/streaming build -o $(abspath $(BUILD))/ ./...
	@$(PYTHON) bench/make_workloads.py $(BENCH_DIR) --programs $(BUILD) --scale $(SCALE) $(WORKLOADS) >&2
	@$(PYTHON) bench/table.py --programs $(BUILD) $(BENCHFLAGS) $(BENCH_DIR)

# Kernels for GPUs --------------------------------------------------------------------------------

NVCC ?= nvcc
ARCHS ?= 75 80 90 100 120

KERNELS := $(sort $(wildcard internal/device/transfer/*.cu internal/stages/*/*.cu))
KERNEL_HEADERS := $(sort $(wildcard internal/device/kernel/*.cuh internal/stages/*/*.cuh))

# Machine code for each architecture, and PTX of the oldest, which a driver can compile for any
# later GPU. LINEINFO=1 adds source lines for profilers and compute-sanitizer. Leave --compress-mode
# out: the default of nvcc 12 is LZ4, and its modes that give zstd need a driver for CUDA 12.4.
PTX_ARCH := $(firstword $(ARCHS))
NVCCFLAGS := $(strip -std=c++17 -O3 -Iinternal -Xfatbin=-compress-all $(if $(LINEINFO),-lineinfo) \
	$(foreach arch,$(ARCHS),-gencode=arch=compute_$(arch),code=sm_$(arch)) \
	-gencode=arch=compute_$(PTX_ARCH),code=compute_$(PTX_ARCH))

# TestFatbinIsCurrent compares this with what "make kernels" recorded.
KERNELS_HASH = { echo '$(NVCCFLAGS)'; sha256sum $(KERNELS) $(KERNEL_HEADERS) </dev/null; } \
	| sha256sum | cut -d' ' -f1

kernels:
	@mkdir -p $(BUILD)
	@printf '#include "%s"\n' $(KERNELS:internal/%=%) >$(BUILD)/kernels.cu
	@$(KERNELS_HASH) >$(BUILD)/kernels.sha256
	$(NVCC) $(NVCCFLAGS) --threads 0 -fatbin -o $(BUILD)/kernels.fatbin $(BUILD)/kernels.cu
	cp $(BUILD)/kernels.fatbin $(BUILD)/kernels.sha256 internal/device/cuda/

.PHONY: kernels-hash
kernels-hash:
	@$(KERNELS_HASH)

# Kernels for the emulator (see internal/testing/emulator) ----------------------------------------

# The folders of internal/stages whose kernels go in.
STAGES ?= *

EMULATOR_SOURCES := $(wildcard internal/testing/emulator/driver/*.cc internal/testing/emulator/testdata/*.cu \
	internal/device/transfer/*.cu $(STAGES:%=internal/stages/%/*.cu))
EMULATOR_OBJECTS := $(EMULATOR_SOURCES:internal/%=$(BUILD)/emulator/%.o)

EMULATOR_FLAGS := -std=c++17 -O2 -g1 -Wall -fPIC -fvisibility=hidden -fno-exceptions -MMD -MP \
	-Iinternal/testing/emulator/include

# These make GCC call driver/access.cc before each access, and on undefined behaviour.
# -fwhole-program extends that to the shared variables of templates and inline functions.
EMULATOR_KERNEL_FLAGS := -x c++ -Iinternal -include cuda_builtins.h -Wno-unknown-pragmas \
	-fno-strict-aliasing -fwhole-program -fsanitize=kernel-address --param=asan-globals=1 \
	--param=asan-stack=0 --param=asan-instrumentation-with-call-threshold=0 \
	$(foreach check,alignment bounds shift-exponent signed-integer-overflow integer-divide-by-zero, \
		-fsanitize=$(check) -fno-sanitize-recover=$(check))

# Always linked, since STAGES may have changed; renamed into place, since a test may have it open.
emulator: $(EMULATOR_OBJECTS)
	@$(CXX) -shared -Wl,-soname,libcuda.so.1,-z,defs,-z,now -o $(EMULATOR).new $^ -ldl -pthread
	@mv $(EMULATOR).new $(EMULATOR)

$(BUILD)/emulator/%.cc.o: internal/%.cc
	@mkdir -p $(@D)
	$(CXX) $(EMULATOR_FLAGS) -Wextra -c -o $@ $<

$(BUILD)/emulator/%.cu.o: internal/%.cu
	@mkdir -p $(@D)
	$(CXX) $(EMULATOR_FLAGS) $(EMULATOR_KERNEL_FLAGS) -c -o $@ $<

-include $(EMULATOR_OBJECTS:.o=.d)
