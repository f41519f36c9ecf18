"""A few of TOSA's conformance tests. `run-conformance` has the rest."""

import numpy as np
import pytest

from carina_testing.conformance import routes, suite


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    root = tmp_path_factory.mktemp("conformance")
    made = [case for name in ("clz", "exp") for case in suite.make_cases(name, root, 1, 60)]
    return {case.folder.name: case for case in made}


@pytest.mark.parametrize("route", ["interpreter", "generic", *routes.NPUS])
def test_each_route_passes(route, cases):
    names = ["clz_1x65539x1x1x1_i32", *["exp_40_f32_fs"] * (route not in routes.NPUS)]
    for name in names:
        assert routes.find_fault(cases[name], route) is None


def test_a_wrong_result_is_a_fault(cases, tmp_path):
    result = tmp_path / "result.npy"
    for name, dtype, change, fault in [
        ("clz_1x65539x1x1x1_i32", np.int32, 2, "integers differ"),
        ("exp_47x57_f32", np.float32, 1.001, "floats are out of bounds"),
    ]:
        right = np.load(cases[name].references[0]).astype(dtype)
        np.save(result, right)
        assert cases[name].find_fault([result]) is None
        np.save(result, right * dtype(change))
        assert cases[name].find_fault([result]).startswith(fault)
