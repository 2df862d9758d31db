import pytest

import gi_features as gi
from gi_features.io.demo import write_demo


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    return gi.load_dataset(write_demo(tmp_path_factory.mktemp("drawn"), per_class=8))
