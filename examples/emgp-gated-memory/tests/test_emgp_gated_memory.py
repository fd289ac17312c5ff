from emgp import check_plugin


def test_it_keeps_the_promises_of_its_kind():
    assert check_plugin("gated-memory", kind="temporal_modules")
