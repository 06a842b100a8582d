from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from vlnce_lgk.errors import MismatchError
from vlnce_lgk.planner.batch import Collator
from vlnce_lgk.planner.layers import Tokens
from vlnce_lgk.planner.network import Planner
from vlnce_lgk.planner.reading import Reading
from vlnce_lgk.training.language_models import copy_language_model

SIZE = {"vocab_size": 50, "hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
IDS = np.array([3, 9, 20, 41, 7, 4])


def scrambled(model):
    """Random norms and biases too, so that a misplaced one shows."""
    torch.manual_seed(0)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return model.eval()


def started_from(model, config):
    planner = Planner(replace(config, vocabulary=50)).eval()
    copy_language_model(model, planner)
    texts = Collator(torch.device("cpu")).texts([Reading(IDS, np.eye(len(IDS)))])
    return planner, planner.text(texts)


@pytest.mark.parametrize("kind", [transformers.BertConfig, transformers.XLMRobertaConfig])
def test_the_text_encoder_equals_its_source(tiny_planner, kind):
    model = scrambled(transformers.AutoModel.from_config(kind(num_hidden_layers=1, **SIZE)))
    _, words = started_from(model, tiny_planner)
    assert torch.allclose(words.states, model(torch.tensor(IDS)[None]).last_hidden_state, atol=1e-5)


def test_lxmert_starts_the_text_encoder_and_every_cross_modal_layer(tiny_planner):
    model = scrambled(
        transformers.LxmertModel(transformers.LxmertConfig(l_layers=1, x_layers=1, r_layers=1, **SIZE))
    )
    planner, words = started_from(model, tiny_planner)
    (language,) = model.encoder.layer[0](
        model.embeddings(torch.tensor(IDS)[None], torch.zeros(1, len(IDS), dtype=int))
    )
    assert torch.allclose(words.states, language, atol=1e-5)
    views = Tokens(torch.randn(1, 4, 32), torch.ones(1, 4, dtype=bool))
    expected = model.encoder.x_layers[0](language, None, views.states, None)[1]
    for module in (
        planner.global_branch.layers,
        planner.local_branch.layers,
        planner.kgl,
        planner.object_encoder,
    ):
        assert torch.allclose(module(views, words).states, expected, atol=1e-5)


def test_a_model_of_another_size_is_refused(tiny_planner):
    model = transformers.BertModel(transformers.BertConfig(num_hidden_layers=1, **SIZE))
    with pytest.raises(MismatchError, match="do not fit"):
        started_from(model, replace(tiny_planner, heads=4))
