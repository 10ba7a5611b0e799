"""ferry.torch's load_model and save_model, against those of safetensors.torch."""

from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

import safetensors.torch as theirs  # noqa: E402
from torch import nn  # noqa: E402
from torch_support import assert_same_tensors, on_each_device  # noqa: E402

import ferry  # noqa: E402
import ferry.torch as ours  # noqa: E402


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(6, 4), nn.Linear(4, 6)
        self.head.weight = self.words.weight
        self.norm, self.conv = nn.BatchNorm1d(6), nn.Conv2d(2, 3, 2)
        self.register_buffer("cache", torch.rand(3), persistent=False)


class WithPart(Tied):
    def __init__(self):
        super().__init__()
        self.register_buffer("a_row", self.words.weight.detach()[1])


class Swapping(Tied):
    def _load_from_state_dict(self, state, *arguments):
        swap_biases(self, state)
        super()._load_from_state_dict(state, *arguments)


class Freezing(Tied):
    def load_state_dict(self, state, strict):
        return super().load_state_dict({n: t for n, t in state.items() if n != "conv.bias"}, strict)


def swap_biases(module, state, *_):
    if "head.bias" in state:
        state["head.bias"], state["norm.bias"] = state["norm.bias"], state["head.bias"]


def with_hook():
    model = Tied()
    model.register_load_state_dict_pre_hook(swap_biases)
    return model


MODELS = {
    "tied": Tied,
    "with a part of a weight": WithPart,
    "channels last": lambda: Tied().to(memory_format=torch.channels_last),
    "bfloat16": lambda: Tied().bfloat16(),
    "with a hook": with_hook,
    "with its own loading": Swapping,
    "with its own load_state_dict": Freezing,
}


def make(kind, where, seed):
    torch.manual_seed(seed)
    with torch.device(where):
        return kind()


def everything(model):
    return {**model.state_dict(), **dict(model.named_buffers())}


@on_each_device
@pytest.mark.parametrize("kind", MODELS.values(), ids=MODELS)
def test_save_model(tmp_path, where, kind):
    model, metadata = make(kind, where, 0), {"step": "1"}
    ours.save_model(model, tmp_path / "ours", metadata)
    assert metadata == {"step": "1"}
    theirs.save_model(model, tmp_path / "theirs", metadata)
    got, expected = (theirs.safe_open(tmp_path / name, "pt") for name in ("ours", "theirs"))
    assert got.metadata() == expected.metadata()
    assert_same_tensors(got.get_tensors(), expected.get_tensors())


@pytest.mark.parametrize("module", [ours, theirs])
def test_models_that_are_refused(tmp_path, module):
    with pytest.raises(ValueError, match="non contiguous"):
        module.save_model(MODELS["channels last"](), tmp_path / "a", force_contiguous=False)
    whole = torch.zeros(4)
    with pytest.raises(RuntimeError, match="cover"):
        module.save_model(nn.ParameterList([whole[:3], whole[1:]]), tmp_path / "a")


# Each file is a whole state dict without some names, and with some tensors added or replaced.
FILES = {
    "one tied name": (["words.weight"], {}),
    "the other": (["head.weight"], {}),
    "both": ([], {}),
    "both, the first in another dtype": ([], {"words.weight": torch.rand(6, 4).double()}),
    "neither": (["words.weight", "head.weight"], {}),
    "missing": (["head.weight", "conv.bias", "norm.weight"], {}),
    "unexpected": (["head.weight"], {"z": torch.ones(1), "cache": torch.ones(3)}),
    "a wrong shape": (["head.weight"], {"conv.bias": torch.ones(5)}),
}


def outcome(module, model, path, **options):
    try:
        return module.load_model(model, path, **options)
    except RuntimeError as error:
        return str(error)


@on_each_device
@pytest.mark.parametrize("kind", MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("without, added", FILES.values(), ids=FILES)
def test_load_model(tmp_path, where, kind, without, added):
    state = {name: (each + torch.rand(each.shape)) for name, each in Tied().state_dict().items()}
    state = {name: each for name, each in state.items() if name not in without}
    theirs.save_file({**state, **added}, tmp_path / "a")
    for options in {}, {"strict": False, "device": where}:
        got, expected = make(kind, where, 1), make(kind, where, 1)
        result = outcome(ours, got, tmp_path / "a", **options)
        assert result == outcome(theirs, expected, tmp_path / "a", **options)
        assert_same_tensors(everything(got), everything(expected))
        assert got.head.weight is got.words.weight


def test_a_lazy_module_gets_its_shapes(tmp_path):
    saved, model = nn.Linear(3, 2), nn.LazyLinear(2)
    ours.save_model(saved, tmp_path / "a")
    ours.load_model(model, tmp_path / "a")
    assert_same_tensors(model.state_dict(), saved.state_dict())


@on_each_device
def test_weights_that_lie_side_by_side_in_one_storage(tmp_path, where):
    """cuDNN flattens those of recurrent layers so, and safetensors refuses them."""
    saved, model = (nn.ParameterList(torch.rand(8, device=where).chunk(2)) for _ in range(2))
    ours.save_model(saved, tmp_path / "a")
    assert ours.load_model(model, tmp_path / "a") == (set(), [])
    assert_same_tensors(model.state_dict(), saved.state_dict())


@on_each_device
def test_load_model_makes_no_second_copy(tmp_path, where, monkeypatch):
    saved, model, given = make(Tied, where, 0), make(Tied, where, 1), {}
    ours.save_model(saved, tmp_path / "a")

    def note(module, _):
        given["hook"] = module.conv.bias.clone()

    model.register_load_state_dict_post_hook(note)
    with monkeypatch.context() as patch:
        patch.setattr(torch, "empty", lambda *_, **__: pytest.fail("a tensor was allocated"))
        ours.load_model(model, tmp_path / "a")
    assert torch.equal(given["hook"], saved.conv.bias)


@pytest.fixture(scope="module")
def distilgpt2():
    hub = pytest.importorskip("huggingface_hub")
    try:
        for name in "config.json", "model.safetensors":
            path = hub.hf_hub_download("distilbert/distilgpt2", name)
    except Exception as error:  # each of its HTTP clients has its own
        pytest.skip(f"distilbert/distilgpt2 cannot be downloaded: {error}")
    return Path(path)


@pytest.fixture(params=["distilgpt2", "a random GPT-2, which needs no network"])
def gpt2(request, tmp_path):
    """Its file, and a function that makes such a model with other weights."""
    transformers = pytest.importorskip("transformers")
    if request.param == "distilgpt2":
        path = request.getfixturevalue("distilgpt2")
    else:
        torch.manual_seed(0)
        config = transformers.GPT2Config(n_layer=2, n_embd=48, initializer_range=0.5)
        transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)
        path = tmp_path / "model.safetensors"
    config = transformers.GPT2Config.from_pretrained(path.parent)
    return path, lambda where: transformers.GPT2LMHeadModel(config).to(where).eval()


def generate(model):
    prompt = torch.tensor([[464, 26450, 1364, 262, 25451]], device=model.device)
    options = {"max_new_tokens": 12, "do_sample": False, "pad_token_id": 50256}
    return model.generate(prompt, attention_mask=torch.ones_like(prompt), **options).tolist()


@on_each_device
def test_a_language_model_generates_the_same_text(gpt2, where, tmp_path):
    path, make_model = gpt2
    assert_same_tensors(ours.load_file(path, where), theirs.load_file(path, where))
    model = make_model(where)
    names = theirs.load_model(model, path, strict=False)
    text = generate(model)
    ours.save_model(model, tmp_path / "again")

    def by_load_model():
        assert ours.load_model(model, path, strict=False) == names

    for load in (
        by_load_model,
        lambda: model.load_state_dict(ours.load_file(path, where), strict=False),
        lambda: ferry.load_into(path, model.state_dict()),
        lambda: theirs.load_model(model, tmp_path / "again"),
    ):
        for each in model.parameters():
            nn.init.zeros_(each)
        load()
        assert generate(model) == text
    assert len(set(text[0][5:])) > 3  # A model of zeros repeats one token.
