import numpy as np
import pytest


@pytest.mark.parametrize("length", [3, 40, 300])
def test_the_deberta_copy_agrees_with_the_original_near_and_far(copy_and_original, length):
    import torch

    session, model = copy_and_original
    ids = np.random.default_rng(length).integers(0, 50, (1, length))
    feed = {"input_ids": ids, "token_type_ids": ids * 0, "positions": np.arange(length)[None]}
    expected = model(input_ids=torch.tensor(ids)).logits.detach().numpy()
    error = np.abs(session.run(None, feed)[0].reshape(1, -1) - expected).max()
    assert error < 0.05 * np.abs(expected).max()


@pytest.fixture(scope="module")
def copy_and_original(tmp_path_factory):
    """Random weights, large enough that a token's distance decides what it attends to."""
    import onnxruntime
    import torch
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    from postilla.models import graphs

    torch.manual_seed(0)
    config = DebertaV2Config(
        vocab_size=50, hidden_size=128, pooler_hidden_size=128, intermediate_size=128,
        num_hidden_layers=2, num_attention_heads=4, num_labels=3, initializer_range=0.12,
        relative_attention=True, share_att_key=True, position_buckets=32, type_vocab_size=0,
        pos_att_type=["c2p", "p2c"], position_biased_input=False, norm_rel_ebd="layer_norm",
    )  # fmt: skip
    model = DebertaV2ForSequenceClassification(config).eval()
    assert graphs.is_deberta(model, "cross-encoder")
    path = tmp_path_factory.mktemp("deberta") / "model.onnx"
    graphs.save_deberta(model, path)
    return onnxruntime.InferenceSession(str(path)), model
