import numpy as np
import pytest
import torch

from steering.model.sampling import Draw, choose_in_place, choose_tokens, speeds_of


@pytest.mark.parametrize(
    ("temperature", "top_p", "weights"),
    [
        (1, 1, [0.5, 0.25, 0.15, 0.1]),
        (1, 0.7, [0.5, 0.25, 0, 0]),
        (1, 0.01, [1, 0, 0, 0]),
        (0.5, 0.96, [25, 6.25, 2.25, 0]),
    ],
)
def test_tokens_are_drawn_from_the_nucleus_in_proportion(temperature, top_p, weights):
    draws = 4000
    logits = torch.tensor([0.5, 0.25, 0.15, 0.1]).log().repeat(draws, 1)
    tokens = choose_tokens(logits, [Draw(temperature, top_p, 1, [0], seed, 0) for seed in range(draws)])
    shares = np.bincount(tokens, minlength=4) / draws
    np.testing.assert_allclose(shares, np.array(weights) / sum(weights), atol=0.025)
    assert (shares > 0).tolist() == [weight > 0 for weight in weights]


def test_rows_share_their_random_numbers_only_if_they_share_a_seed():
    first, second, other = choose_tokens(torch.zeros(3, 5000), [Draw(1, 0.9, 1, [0], seed, 3) for seed in (7, 7, 8)])
    assert first == second != other


@pytest.mark.parametrize("temperature", [0, 1e-9, 0.7, 3])
@pytest.mark.parametrize("top_p", [0.01, 0.9, 1])
def test_the_choice_that_a_graph_makes_is_the_same(temperature, top_p):
    logits = 3 * torch.randn(200, 300, generator=torch.Generator().manual_seed(0))
    draws = [Draw(temperature, top_p, 1.3, range(0, 300, 2), seed, 5) for seed in range(200)]
    settings = torch.tensor([[temperature, top_p, 1.3]]).expand(200, -1)
    speeds = torch.from_numpy(np.stack([speeds_of(seed, 5, 300) for seed in range(200)]))
    seen = (torch.arange(300) % 2 == 0).expand(200, -1)
    assert choose_in_place(logits, settings, seen, speeds).tolist() == choose_tokens(logits, draws)
