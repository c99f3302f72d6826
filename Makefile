PYTHON ?= python3
export PYTHON
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test install check bench

demo:  ## Start a server and an example agent
	@scripts/install
	@.venv/bin/yourcall demo

test: install  ## Install what the tests need, then run every check and test
	scripts/check
	.venv/bin/pytest --numprocesses 4 --dist worksteal

bench: install  ## Run every benchmark, which takes about 20 minutes
	.venv/bin/python -m benchmarks

install:
	scripts/install dev
	scripts/services

check:
	scripts/check
