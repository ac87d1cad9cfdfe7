# Each target installs what it needs: Debian packages system-wide, the rest under .tools/ and lib/.

GOLANGCI_LINT_VERSION := v2.16.0
UV_VERSION := 0.14.1

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PREFIX ?= /usr/local
RUNTIME := lib/boardwatch/libonnxruntime.so
# What install and package ship: libonnxruntime.so, and any GPU providers beside it.
RUNTIME_DIR ?= $(dir $(RUNTIME))
LICENCES := bin/go-licences.txt
ARM64 := $(CURDIR)/.tools/arm64
VENV := .tools/venv
UV := .tools/uv-$(UV_VERSION)/bin/uv
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

BUILD_PACKAGES := ca-certificates g++ pkg-config
PACKAGING_PACKAGES := dpkg-dev
TEST_PACKAGES := $(PACKAGING_PACKAGES) fakeroot curl shellcheck chromium mosquitto mosquitto-clients \
	systemd ffmpeg pgn-extract stockfish gstreamer1.0-plugins-base gstreamer1.0-plugins-good
TRAINING_PACKAGES := ca-certificates python3-pip python3-venv g++

export PATH := $(CURDIR)/.tools/go/bin:$(PATH)
# An inherited GOROOT would point the downloaded Go at another version's library.
unexport GOROOT
# The C++ is thin wrappers around OpenCV, and compiles in half the time this way.
export CGO_CXXFLAGS ?= -O1
# gocv's other modules need a newer OpenCV than Debian 12 and JetPack 6 have.
GOCV_TAGS := gocv_specific_modules,gocv_videoio,gocv_calib3d
export GOFLAGS += -tags=$(GOCV_TAGS)
GO_BUILD = go build -ldflags '-X main.version=$(VERSION)'

# A vendor's opencv4.pc can name /usr/local, though its package put the headers under /usr.
OPENCV_HEADERS := $(shell pkg-config --variable=includedir opencv4 2>/dev/null)
ifneq ($(OPENCV_HEADERS),$(wildcard $(OPENCV_HEADERS)))
export CGO_CPPFLAGS += -I/usr/include/opencv4
endif

.PHONY: build demo test lint install uninstall package package-arm64 check-service check-arm64 check-opencv-4.8
.PHONY: training-env build-tools test-packages training-packages $(LICENCES)
# apt takes one caller at a time.
.NOTPARALLEL:

build: build-tools $(RUNTIME)
	$(GO_BUILD) -o bin/boardwatch ./cmd/boardwatch

demo: build
	bin/boardwatch demo

# game has no goroutines, and takes seven times as long under the race detector.
# matprofile makes gocv count its open Mats, for the leak check. It shares the race detector's build of gocv.
test: build test-packages training-env
	go test -timeout 30m -race -tags $(GOCV_TAGS),matprofile $$(go list ./... | grep -v '^boardwatch/game')
	go test ./game/...
	$(VENV)/bin/python -m pytest

lint: build-tools test-packages $(GOLANGCI_LINT) training-env
	$(GOLANGCI_LINT) run
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy training examples robot/client
	git grep -l '^#!/bin/sh' -- .ci scripts packaging | xargs shellcheck --external-sources

install: $(LICENCES)
	PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' packaging/install bin/boardwatch '$(RUNTIME_DIR)' $(LICENCES)

uninstall:
	PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' packaging/uninstall

# A newer compiler's program would need a newer libstdc++ than the distribution has.
package: export CC := /usr/bin/gcc
package: export CXX := /usr/bin/g++
package: $(LICENCES)
	@scripts/install-packages $(PACKAGING_PACKAGES)
	packaging/build-deb bin/boardwatch '$(RUNTIME_DIR)' $(LICENCES) dist

# For this Debian release on arm64. A Jetson has other libraries, and builds its own: see docs/jetson.md.
# pkg-config must not name the root's library directory, where Go would refuse libc.so as no binary.
package-arm64: $(LICENCES) $(ARM64)/root $(ARM64)/runtime/libonnxruntime.so
	@scripts/install-packages $(PACKAGING_PACKAGES) g++-aarch64-linux-gnu
	GOARCH=arm64 CGO_ENABLED=1 \
		CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64)/root' CXX='aarch64-linux-gnu-g++ --sysroot=$(ARM64)/root' \
		PKG_CONFIG_SYSROOT_DIR='$(ARM64)/root' PKG_CONFIG_LIBDIR='$(ARM64)/root/usr/lib/aarch64-linux-gnu/pkgconfig' \
		PKG_CONFIG_SYSTEM_LIBRARY_PATH='/usr/lib/aarch64-linux-gnu:$(ARM64)/root/usr/lib/aarch64-linux-gnu' \
		CGO_LDFLAGS=-Wl,--allow-shlib-undefined $(GO_BUILD) -o '$(ARM64)/boardwatch' ./cmd/boardwatch
	SYSROOT='$(ARM64)/root' packaging/build-deb '$(ARM64)/boardwatch' '$(ARM64)/runtime' $(LICENCES) dist

# The checks take minutes, so they are not part of test. The first two need root.
check-service: package
	@scripts/install-packages mmdebstrap systemd-container
	packaging/checks/service dist/boardwatch_*_$$(dpkg --print-architecture).deb

check-arm64: package-arm64
	@scripts/install-packages qemu-user-static ffmpeg
	packaging/checks/arm64 dist/boardwatch_*_arm64.deb '$(ARM64)/root'

check-opencv-4.8: build-tools $(RUNTIME)
	packaging/checks/opencv-4.8

training-env: $(VENV)/.installed

# An OpenCV that is already there is kept: JetPack brings its own.
build-tools:
	@scripts/install-packages $(BUILD_PACKAGES)
	@pkg-config --exists opencv4 || scripts/install-packages libopencv-dev
	@scripts/install-go .tools/go
	@test -e bin/boardwatch || echo "The first build compiles the OpenCV bindings, which takes a few minutes." >&2

test-packages:
	@scripts/install-packages $(TEST_PACKAGES)

training-packages:
	@scripts/install-packages $(TRAINING_PACKAGES)

# No prerequisites, so that a GPU build put here by hand is never replaced.
$(RUNTIME):
	@scripts/install-onnxruntime $(@D)

$(LICENCES): build
	@packaging/go-licences bin/boardwatch >$@

$(ARM64)/runtime/libonnxruntime.so:
	@scripts/install-onnxruntime '$(@D)' aarch64

$(ARM64)/root:
	@scripts/install-packages mmdebstrap
	packaging/make-arm64-root '$@' libopencv-dev

# uv downloads the Python of .python-version if the system lacks it. ONNX Runtime has no build for 3.15 yet.
$(VENV)/.installed: .python-version training/requirements.txt training/requirements-dev.txt | training-packages $(UV)
	$(UV) venv --quiet --clear --no-project --python $$(cat .python-version) $(VENV)
	$(UV) pip install --python $(VENV)/bin/python --requirement training/requirements-dev.txt
	@touch $@

$(UV): | training-packages
	python3 -m pip install --quiet --disable-pip-version-check --target .tools/uv-$(UV_VERSION) uv==$(UV_VERSION)

$(GOLANGCI_LINT): | build-tools
	GOGC=400 GOBIN='$(CURDIR)/$(@D)' go install -ldflags=-w github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
