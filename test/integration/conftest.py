"""Options and fixtures of the end-to-end tests.

A test marked `@pytest.mark.matrix(6, model=MODELS, accelerator=ACCELERATORS)` gets the named
arguments. It runs on six of their combinations, and on all of them under `--full`.
"""

import importlib
import sys

import pytest

from carina_testing import packages, tools
from carina_testing.sampling import sample_matrix, sample_seed

SEED = sample_seed()


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run whole matrices, not samples")


def pytest_configure(config):
    config.addinivalue_line("markers", "matrix(size, **axes): run on a sample of a matrix")
    config.addinivalue_line("markers", "wheel: uses the Python package; set by its fixture")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "wheel" in item.fixturenames:
            item.add_marker("wheel")


def pytest_report_header(config):
    matrices = "whole" if config.getoption("full") else f"sampled, CARINA_SAMPLE_SEED={SEED}"
    return [
        f"programs: {tools.build_dir() / 'bin'}",
        f"public models: {tools.models_dir() or 'none, CARINA_MODELS is not set'}",
        f"matrices: {matrices}",
    ]


def name_value(value):
    return str(value) if isinstance(value, packages.Plan) else None


def pytest_generate_tests(metafunc):
    for mark in metafunc.definition.iter_markers("matrix"):
        size = None if metafunc.config.getoption("full") else mark.args[0]
        seed = f"{SEED} {metafunc.definition.name}"
        cells = sample_matrix(list(mark.kwargs.values()), size, seed)
        metafunc.parametrize(list(mark.kwargs), cells, ids=name_value)


@pytest.fixture(scope="session")
def models_dir():
    """The folder of public models. Skips the test if there is none."""
    folder = tools.models_dir()
    if folder is None:
        pytest.skip("CARINA_MODELS is not set")
    if not folder.is_dir():
        pytest.fail(f"CARINA_MODELS names {folder}, which is not a folder")
    return folder


@pytest.fixture(scope="session")
def public_model(models_dir):
    """A function from a public model's name to its file. Skips the test if there are none."""
    return tools.public_model


@pytest.fixture(scope="session")
def intel_driver():
    """The variables that select Intel's OpenCL runtime. Skips the test if it is missing."""
    driver = packages.find_intel()
    if driver is None:
        pytest.skip("Intel's OpenCL runtime is not installed; run-tests --intel does that")
    return driver


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `cmake --install` gives, moved once to show that it can be."""
    folder = tmp_path_factory.mktemp("install")
    tools.run_command("cmake", "--install", tools.build_dir(), "--prefix", folder / "first")
    return (folder / "first").rename(folder / "prefix")


@pytest.fixture(scope="session")
def wheel(request, tmp_path_factory):
    """Under `--full` it is compiled afresh, from the last commit's URL."""
    folder = tmp_path_factory.mktemp("wheel")
    if request.config.getoption("full"):
        source = [f"git+file://{tools.SOURCE_DIR}"]
    else:
        source = [
            tools.SOURCE_DIR,
            "--no-build-isolation",
            "--config-settings=cmake.source-dir=test/install/prebuilt",
            f"--config-settings=cmake.define.CARINA_BUILD_DIR={tools.build_dir()}",
        ]
    tools.run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, *source)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="session")
def site(wheel, tmp_path_factory):
    """A folder that holds the installed wheel alone."""
    folder = tmp_path_factory.mktemp("site")
    tools.run_command(sys.executable, "-m", "pip", "install", "--no-deps", "-t", folder, wheel)
    return folder


@pytest.fixture(scope="session")
def carina(site):
    """The installed package, in this process."""
    sys.path.insert(0, str(site))
    # The trials of Keras networks have imported the checkout's.
    for name in [name for name in sys.modules if name.partition(".")[0] == "carina"]:
        del sys.modules[name]
    importlib.import_module("carina.vela")
    package = sys.modules["carina"]
    assert package.__file__.startswith(str(site))
    return package
