# Each target makes the virtual environment that it needs, under build/.
PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

CXX_FILES := $(wildcard cpp/*/*pp examples/cpp/*.cpp tests/cpp/*.cpp)
PACKAGE := pyproject.toml CMakeLists.txt $(wildcard cpp/*/*pp) \
	$(shell find python -name '*.py' -o -name '*.pyi')
BUILD_TOOLS := 'pip>=23.1' 'scikit-build-core>=0.11' 'pybind11>=3.0' cmake ninja

.PHONY: demo docs test lint bench sanitize address thread emulate windows packaging clean

demo: build/demo/installed
	build/demo/bin/python examples/meats.py build/meats.png

docs: build/docs/installed
	build/docs/bin/sphinx-build --quiet --fresh-env --fail-on-warning docs build/site

test: lint
	build/test/bin/pytest -n $(JOBS)

lint: build/test/installed
	build/test/bin/ruff check
	build/test/bin/ruff format --check
	build/test/bin/mypy
	build/test/bin/clang-format --dry-run --Werror $(CXX_FILES)
	ls cpp/*/*.cpp | xargs -P $(JOBS) -n 1 build/test/bin/clang-tidy --quiet -p build/test/objects
# The linker could give a weak symbol from an AVX object to the baseline build.
	nm -C --defined-only $$(find build/test/objects -name '*.simd.cpp.o') > build/test/symbols
	! grep -E ' [Wu] ' build/test/symbols

# For a part only, pass patterns for the module and the case: make bench ONLY='least 80'
bench: build/bench/installed
	build/bench/bin/python -m bench $(ONLY)

sanitize: address thread

# Python is not instrumented, so the run times are preloaded, and leaks have a test of their own.
preloading = LD_PRELOAD="$$($(CXX) -print-file-name=$(1)) $$($(CXX) -print-file-name=libstdc++.so)"

address: build/address/installed
	$(call preloading,libasan.so) ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
		build/address/bin/pytest -n $(JOBS) -m 'not memory and not cluster and not tools' --capture=sys

# ThreadSanitizer cannot follow OpenBLAS's own synchronisation, nor randomised addresses. It
# also crashes on importing polars, which statsmodels does if it can. So polars is removed, and only
# the files with threaded tests are collected.
thread: build/thread/installed
	build/thread/bin/pip uninstall --quiet --yes polars
	OPENBLAS_NUM_THREADS=1 TSAN_OPTIONS=halt_on_error=1 setarch -R env $(call preloading,libtsan.so) \
		build/thread/bin/pytest -m threads --capture=sys $$(grep -rl --include='*.py' mark.threads tests)

emulate: build/emulate/bin/ninja
	PATH="$(CURDIR)/build/emulate/bin:$$PATH" tests/emulate.sh build/emulate/objects

# For a part only, pass pytest's arguments: make windows ONLY='tests/kernels -x'
windows: build/windows/bin/ninja
	build/windows/bin/pip install --quiet uv
	PATH="$(CURDIR)/build/windows/bin:$$PATH" tests/windows.sh $(ONLY)

packaging:
	PYTHON=$(PYTHON) tests/packaging.sh

clean:
	rm -rf build

EXTRAS_demo := examples
EXTRAS_docs := docs
EXTRAS_test := test,lint
EXTRAS_bench := bench
EXTRAS_address := test
EXTRAS_thread := test
sanitizing = -Ccmake.build-type=RelWithDebInfo -Cinstall.strip=false -Ccmake.define.CMAKE_CXX_FLAGS_RELWITHDEBINFO=-O1 \
	-Ccmake.define.CMAKE_CXX_FLAGS='-g1 -fsanitize=$(1) -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS'
OPTIONS_address := $(call sanitizing,address -fsanitize=undefined)
OPTIONS_thread := $(call sanitizing,thread)

.PRECIOUS: build/%/bin/ninja
build/%/bin/ninja:
	$(PYTHON) -m venv build/$*
	build/$*/bin/pip install --quiet $(BUILD_TOOLS)

build/%/installed: build/%/bin/ninja $(PACKAGE)
	PATH="$(CURDIR)/build/$*/bin:$$PATH" CMAKE_EXPORT_COMPILE_COMMANDS=ON \
		build/$*/bin/pip install --quiet --no-build-isolation -Cbuild-dir=build/$*/objects \
		$(OPTIONS_$*) '.[$(EXTRAS_$*)]'
	touch $@
