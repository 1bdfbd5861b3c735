import pytest
from release_inputs import write_inputs
from versions import RELEASES, build_release


@pytest.fixture(scope="session", params=RELEASES)
def release(request):
    return build_release(RELEASES[request.param])


@pytest.fixture(scope="session")
def inputs(release, tmp_path_factory):
    """A folder of small files of every kind, most of them written by the release."""
    folder = tmp_path_factory.mktemp("inputs")
    write_inputs(release, folder)
    return folder
