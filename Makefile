PYTHON ?= python3

# Packages are installed without bytecode, so Python must keep what it compiles: each new process saves 3 s.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test soak lint

demo: .venv-demo/installed
	.venv-demo/bin/sqlmine demo

test: .venv-test/installed
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 .venv-test/bin/pytest -n auto --dist loadfile

soak: .venv-test/installed
	.venv-test/bin/pytest --soak -s tests/test_soak.py tests/test_interruptions.py
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 .venv-test/bin/pytest --soak -n auto --dist loadfile -m "one_in or soak" \
		--ignore tests/test_soak.py --ignore tests/test_interruptions.py

lint: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

.venv-test/installed: EXTRAS = [test,lint]
.venv-demo/installed .venv-test/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --no-compile --editable ".$(EXTRAS)"
	touch $@
