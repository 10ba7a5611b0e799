"""The fixtures that give a test each device."""

import os

import pytest

import ferry

pytest.register_assert_rewrite("support", "torch_support")


def open_or_skip(selector):
    try:
        return ferry.device(selector)
    except ferry.Error as error:
        if selector.partition(":")[0] in os.environ.get("FERRY_TEST_REQUIRE", "").split(","):
            raise
        pytest.skip(str(error))


@pytest.fixture(params=["host", "opencl:0", "cuda:0"])
def device(request):
    return open_or_skip(request.param)


@pytest.fixture(params=["opencl:0", "cuda:0"])
def accelerator(request):
    return open_or_skip(request.param)


@pytest.fixture
def cuda():
    return open_or_skip("cuda:0")
