# Everything goes into .venv. Where ROS is sourced, that sees ROS's and the system's packages and
# keeps their NumPy; elsewhere it gets ROS from wheels.
PYTHON ?= python3
BIN := .venv/bin
# The tests start hundreds of processes, which must not each compile the package.
unexport PYTHONDONTWRITEBYTECODE
ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
PINS := $(shell $(PYTHON) -c "import numpy; print('numpy==' + numpy.__version__)")
else
ROS_EXTRA := ros,
endif
ROS_TESTS := $(filter-out %/test_any_order.py,$(wildcard test/nodes/test_*.py)) \
	test/monitor test/station/test_call*.py test/cli/test_sim_command.py

.PHONY: demo test test-kilted setup colcon-env rig-env check clean

demo: .venv/demo.done
	$(BIN)/activerec sim --monitor $(ARGS)

test: .venv/setup.done
	$(BIN)/python -m pytest -n 2 --dist loadgroup $(ARGS)

test-kilted: .venv-kilted/setup.done
	.venv-kilted/bin/python -m pytest $(ROS_TESTS) $(ARGS)

setup: .venv/setup.done

colcon-env: .venv/demo.done
	$(BIN)/pip install --quiet colcon-ros colcon-bash

rig-env: | $(BIN)/pip
	$(BIN)/pip install --quiet -e . colcon-ros colcon-bash $(PINS)

check: .venv/setup.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv .venv-kilted build *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV_OPTIONS) .venv

.venv/demo.done: setup.py | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[$(ROS_EXTRA)sim]' $(PINS)
	touch $@

.venv/setup.done: setup.py constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[$(ROS_EXTRA)sim,train,test,dev]' $(PINS)
	touch $@ .venv/demo.done

.venv-kilted/setup.done: setup.py constraints.txt
	$(PYTHON) -m venv .venv-kilted
	.venv-kilted/bin/pip install --quiet -c constraints.txt -e '.[ros-kilted,sim,train,test]'
	touch $@
