# Lower-case variables are parameters of the notebook:  make run cohort=prostate repeats=10

PYTHON ?= python3
NOTEBOOK ?= 00_run_a_study
NOTEBOOKS ?= $(basename $(notdir $(sort $(wildcard notebooks/*.ipynb))))

BIN := .venv/bin
quoted = '$(subst ','\'',$1)'
given := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
parameters := $(foreach name,$(sort $(filter-out PYTHON NOTEBOOK NOTEBOOKS,$(given))),\
	$(call quoted,--$(name)=$(value $(name))))
# Exporting a variable would evaluate any $(...) in its value.
unexport $(given)
MAKEOVERRIDES =

.PHONY: run test lab lint docs batch reproduce

# The main job, as an HTML report under runs/.
run: .venv/base
	@$(BIN)/python -m ordlib run $(NOTEBOOK) $(parameters)

# Unit tests, doctests, the examples in the docs, and every notebook under strict nbval.
test: .venv/development
	$(BIN)/python tests/compile_solvers.py
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	ORDLIB_RUN=$$scratch OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q \
		-n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder --doctest-modules \
		--nbval --nbval-sanitize-with tests/nbval.cfg tests ordlib notebooks/*.ipynb

# JupyterLab, on copies of the notebooks under lab/, which git ignores.
lab: .venv/base
	@$(BIN)/python -m ordlib lab $(NOTEBOOK)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The manual and the API reference, as pages under site/. A broken link or a missing docstring fails.
docs: .venv/documentation
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . site

# Every combination, and one table of their scores:  make batch cohort="leukemia prostate" seed="0 1"
batch: .venv/base
	@$(BIN)/python -m ordlib batch $(NOTEBOOK) $(parameters)

# Recomputes the notebooks, data/results/ and figures/. No other target changes a tracked file.
reproduce: .venv/benchmark
	@$(BIN)/python -m ordlib reproduce $(NOTEBOOKS)

install = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e
recent = -c 'import sys; sys.exit(sys.version_info < (3, 11) and "This needs Python 3.11 or later. Name one, as in: make run PYTHON=python3.12")'

.venv/base: pyproject.toml constraints.txt
	@echo "Installing into .venv. This takes a few minutes, once."
	@$(BIN)/python $(recent) 2>/dev/null || { $(PYTHON) $(recent) && $(PYTHON) -m venv --clear .venv; }
	@$(install) . && touch $@

.venv/development: .venv/base
	@$(install) '.[development,distributed,skops]' && touch $@

.venv/benchmark: .venv/base
	@$(install) '.[benchmark]' && touch $@

.venv/documentation: .venv/base
	@$(install) '.[documentation]' && touch $@
