import pytest

from steering.progress import silent
from steering.service import ladder_jobs
from steering.service.ladder_jobs import LadderRequest, ladder_views
from steering.service.model_pool import ModelPool
from steering.service.recipes import ShippedRecipe
from tests.support import random_vector


@pytest.mark.parametrize(("through", "first"), [(None, [0, 4, 8, 11]), (0.2, [0, 2, 8, 11])])
def test_a_large_model_writes_four_rungs_first_and_the_ladder_is_the_same(tiny, monkeypatch, through, first):
    request = LadderRequest(ShippedRecipe("pirate"), "Hi", through=through, tokens=3)

    def views():
        return list(ladder_views(ModelPool.around(tiny), random_vector(tiny.identity), request, silent))

    def begun(view):
        return [place for place, rung in enumerate(view.rungs) if rung.text]

    together = views()
    monkeypatch.setattr(ladder_jobs, "_LARGE_MODEL", 0)
    in_waves = views()
    assert (begun(together[2]), begun(in_waves[2])) == (list(range(12)), first)
    assert {len(view.rungs) for view in in_waves} == {12}
    assert in_waves[-1] == together[-1]
