import contextlib
import io
import pickle
import subprocess
import zipfile
from dataclasses import astuple, replace
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import steering
from steering import Export, SteeringError
from steering.service.recipes import FileRecipe
from steering.vectors.exporting import before_export
from steering.vectors.files import unpacked_vector
from tests.support import installed, random_vector, stored_offsets
from tests.vectors.llama_cpp import write_gguf_model

PROMPT = 'Say "hi" \\ {now}'
GREEDY = {"tokens": 8, "temperature": 0, "system": "", "reply_only": False}
CONVERSATION = [{"role": r, "content": t} for r, t in (("user", "Hi"), ("assistant", "Ahoy"), ("user", PROMPT))]


@pytest.fixture
def vector(tiny):
    return steering.extract_vector(
        tiny, ["Arr, matey, hoist the sail"], ["Please sign the form"], name="salty", layer=2
    )


@pytest.fixture(autouse=True)
def _beside_the_model(tiny, monkeypatch):
    """A snippet names a local model by its folder alone."""
    monkeypatch.chdir(Path(tiny.name).parent)


def greedy(model, vector, alpha, **options):
    return steering.generate(model, PROMPT, vector, alpha, **GREEDY | options)


@pytest.mark.parametrize("kind", ["npz", "gguf", "safetensors"])
@pytest.mark.parametrize("alpha", [0.8, -0.8])
def test_every_format_round_trips(tiny, vector, tmp_path, kind, alpha):
    (path := tmp_path / f"v.{kind}").write_bytes(Export(vector.at(2, 1), alpha).file_bytes(kind))
    back = steering.load_vector(path)
    assert (back.name, back.layers, back.alpha, back.model) == ("salty", (2, 1), 0.8, tiny.identity)
    np.testing.assert_allclose(back.direction, np.sign(alpha) * vector.direction, atol=1e-6)
    assert greedy(tiny, back, back.alpha) == greedy(tiny, vector.at(2, 1), alpha)


@pytest.mark.parametrize(
    "options",
    [{}, {"scale": "token"}, {"scale": "absolute", "reply_only": True}, {"scale": "token", "reply_only": True}],
)
def test_the_snippet_is_ordinary_code_and_writes_the_greedy_rung(tiny, vector, options, capsys):
    snippet = Export(vector, 2, prompt=PROMPT, **GREEDY | options).file_bytes("snippet").decode()
    assert max(map(len, snippet.splitlines()[10:])) <= 120
    assert ";" not in snippet
    assert "lambda" not in snippet
    exec(snippet, {})
    assert capsys.readouterr().out == greedy(tiny, vector, 2, **options) + "\n" != greedy(tiny, vector, 0) + "\n"


@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        (PROMPT, {}),
        (PROMPT, {"tokens": None}),
        (CONVERSATION, {"reply_only": False}),
        (PROMPT, {"temperature": 0.8, "top_p": 0.5, "repetition_penalty": 1.1, "seed": 1, "system": ""}),
        (PROMPT, {"reply_start": "Well, the", "reply_only": True}),
        (CONVERSATION, {"system": "Be brief."}),
        (CONVERSATION, {"steer_history": True}),
    ],
)
@pytest.mark.filterwarnings("ignore:The reply was cut")
def test_the_snippet_writes_the_greedy_text_and_shows_the_call_for_the_sampled_one(
    tiny, vector, prompt, options, capsys, monkeypatch
):
    options, names = {"tokens": 12} | options, {"steering": steering}
    exec(Export(vector, prompt=prompt, **options).file_bytes("snippet").decode(), names)
    assert capsys.readouterr().out == steering.generate(tiny, prompt, vector, **options | {"temperature": 0}) + "\n"
    monkeypatch.setattr(steering, "load_vector", {"vector.npz": vector}.get, raising=False)
    call = names["__doc__"].strip().splitlines()[-1].strip()
    assert eval(call, names | {"model": tiny}) == steering.generate(tiny, prompt, vector, **options)


@pytest.mark.parametrize("kind", ["npz", "gguf", "safetensors"])
def test_a_fitted_vector_that_is_exported_and_uploaded_keeps_its_numbers_and_its_fields(
    tiny, tmp_path, kind, few_steps
):
    fitted = steering.fit_vector(tiny, ["Hissez la voile, matelots"] * 40)
    (path := tmp_path / f"v.{kind}").write_bytes(Export(fitted).file_bytes(kind))
    uploaded = unpacked_vector(FileRecipe.of(steering.load_vector(path), "chat").packed)
    assert (uploaded.trait, uploaded.is_fitted, uploaded.writes_english) == (fitted.trait, True, False)
    assert uploaded.strengths == fitted.strengths
    for layer, offset in stored_offsets(fitted).items():
        # The other formats hold α times the direction, which costs float32's last bit.
        np.testing.assert_allclose(stored_offsets(uploaded)[layer], offset, rtol=0 if kind == "npz" else 3e-7)


@pytest.mark.parametrize("scale", ["typical", "token", "absolute"])
def test_a_file_remembers_the_rung_that_it_was_exported_from(vector, tmp_path, scale):
    export = Export(vector.at(2, 1), -3, scale, reply_only=True)
    (path := tmp_path / "v.safetensors").write_bytes(export.file_bytes("safetensors"))
    back = steering.load_vector(path)
    assert astuple(back.exported) == (-3, scale, True)
    for layer, offset in Export(before_export(back), -3, scale).offsets().items():
        np.testing.assert_allclose(offset, export.offsets()[layer], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--scale", "token"], "token scale"), (["--reply-only"], "reply-only"), (["--layer", 0], "layer 0")],
)
def test_gguf_refuses_what_it_cannot_express(cli, tmp_path, options, cause):
    status, _, error = cli("export", "shakespeare-mean", "--alpha", 0.4, "--out", tmp_path / "v.gguf", *options)
    assert (status, cause in error, list(tmp_path.iterdir())) == (2, True, [])


def test_export_builds_alpha_in_and_replaces_nothing(cli, tmp_path):
    command = ["export", "shakespeare-mean", "--alpha", 0.4, "--out", tmp_path / "v.gguf"]
    assert [cli(*command)[0], cli(*command)[0], cli(*command, "--force")[0]] == [0, 2, 0]
    (tensor,), shipped = gguf.GGUFReader(tmp_path / "v.gguf").tensors, steering.load_vector("shakespeare-mean")
    assert tensor.name == f"direction.{shipped.layer}"
    np.testing.assert_allclose(tensor.data, 0.4 * shipped.typical_norms[shipped.layer] * shipped.direction, rtol=1e-5)


@pytest.fixture
def llama_cpp(tiny, tiny_folder, tmp_path):
    program = installed("llama-completion")
    write_gguf_model(tiny_folder("llama"), tmp_path / "model.gguf")
    options = "-m model.gguf --control-vector-scaled v.gguf:1 -n 8 --temp 0 -no-cnv --no-display-prompt --no-escape -fa off -ctk f32 -ctv f32"

    def write(vector, alpha):
        (tmp_path / "v.gguf").write_bytes(Export(vector, alpha).file_bytes("gguf"))
        command = [program, *options.split(), "-p", tiny.tokenizer.render(PROMPT)]
        written = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, stdin=subprocess.DEVNULL)
        return written.stdout.decode(errors="replace").strip()

    return write


@pytest.mark.heavy
def test_real_llama_cpp_steers_as_we_do_with_a_fitted_vector(tiny, llama_cpp):
    fitted = steering.fit_vector(tiny, ["Arr, matey, hoist the sail", "Arr, the sea be rough"] * 20)
    assert len(fitted.layers) == 2
    assert llama_cpp(fitted, 6) == greedy(tiny, fitted, 6).strip()
    assert greedy(tiny, fitted, 6) not in (
        greedy(tiny, fitted, 0),
        greedy(tiny, replace(fitted, layers=fitted.layers[:1]), 6),
    )


@pytest.mark.heavy
def test_real_llama_cpp_steers_as_we_do_at_the_same_layer(tiny, vector, llama_cpp):
    elsewhere = [
        steering.Vector("v", {k: vector.direction}, (k,), tiny.identity, typical_norms={k: vector.typical_norms[2]})
        for k in (1, 3)
    ]
    ours, *others = [
        greedy(tiny, v, alpha).strip() for v, alpha in [(vector, 0.6), (vector, 0), *((v, 0.6) for v in elsewhere)]
    ]
    assert llama_cpp(vector, 0.6) == ours
    assert ours not in others


@pytest.mark.parametrize("extra", [0, 1])
def test_a_persona_file_asks_for_its_model_and_layer(tiny, tmp_path, extra):
    rows = torch.randn(4 + extra, 32)
    torch.save(rows.bfloat16(), tmp_path / "evil.pt")
    with pytest.raises(SteeringError, match="which model"):
        steering.load_vector(tmp_path / "evil.pt")
    with pytest.raises(SteeringError, match="which layer"):
        steering.load_vector(tmp_path / "evil.pt", tiny)
    found = steering.load_vector(tmp_path / "evil.pt", tiny, layer=2)
    assert found.direction @ (rows[2 + extra] / rows[2 + extra].norm()).numpy() > 0.999


def test_another_tools_file_steers_at_alpha_one_as_it_does_there(tiny, vector, tmp_path):
    (path := tmp_path / "v.safetensors").write_bytes(Export(vector, 0.8).file_bytes("safetensors"))
    save_file(load_file(path), tmp_path / "bare.safetensors")
    assert greedy(tiny, steering.load_vector(tmp_path / "bare.safetensors", tiny), 1) == greedy(tiny, vector, 0.8)


def test_hostile_files_are_refused_by_name(tiny, tmp_path):
    torch.save({"code": io.BytesIO()}, tmp_path / "object.pt")
    (tmp_path / "bare.pt").write_bytes(pickle.dumps([1]))
    torch.save(torch.full((5, 32), torch.nan), tmp_path / "nan.pt")
    save_file({"direction.1": np.full(32, np.nan, np.float32)}, tmp_path / "nan.safetensors")
    with zipfile.ZipFile(tmp_path / "bomb.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/0", bytes(40 << 20))
    header = (
        b"GGUF" + np.array([3, 0, 0, 1, 0, 1, 0], "<u4").tobytes() + b"k" + np.array([9, 0, 2**31, 0], "<u4").tobytes()
    )
    (tmp_path / "long.gguf").write_bytes(header + bytes(1 << 20))
    causes = {
        "object.pt": "pickled",
        "bare.pt": "pickle",
        "nan.pt": "finite",
        "nan.safetensors": "finite",
        "bomb.pt": "unpacks",
        "long.gguf": "far longer",
    }
    for name, cause in causes.items():
        with pytest.raises(SteeringError, match=cause):
            steering.load_vector(tmp_path / name, tiny, layer=1)


@pytest.mark.parametrize("kind", ["gguf", "safetensors", "pt"])
@given(place=st.floats(0, 0.999), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_file_is_refused_or_is_still_a_sound_vector(tiny, tmp_path_factory, kind, place, byte, cut):
    torch.save(torch.ones(5, 32), buffer := io.BytesIO())
    whole = buffer.getvalue() if kind == "pt" else Export(random_vector(tiny.identity), 1, "absolute").file_bytes(kind)
    at = int(place * len(whole))
    (path := tmp_path_factory.mktemp("damaged") / f"v.{kind}").write_bytes(
        whole[:at] + (bytes([byte]) + whole[at + 1 :]) * (not cut)
    )
    with contextlib.suppress(SteeringError):
        assert np.linalg.norm(steering.load_vector(path, tiny, layer=1).direction) == pytest.approx(1)
        assert not cut


@pytest.mark.parametrize("kind", ["npz", "gguf", "safetensors"])
@pytest.mark.parametrize("norms", [{1: 3.0, 2: 12.0}, {}])
def test_several_layers_on_the_absolute_scale_open_as_they_were_exported(vector, tmp_path, kind, norms):
    export = Export(replace(vector.at(2, 1), typical_norms=norms), -5, "absolute")
    (path := tmp_path / f"v.{kind}").write_bytes(export.file_bytes(kind))
    back = steering.load_vector(path)
    for layer, offset in Export(back, back.alpha).offsets().items():
        np.testing.assert_allclose(offset, export.offsets()[layer], atol=1e-5)


@pytest.mark.parametrize("kind", ["npz", "gguf", "safetensors"])
def test_per_layer_strengths_steer_and_survive_every_format(tiny, vector, tmp_path, kind):
    uneven = replace(vector.at(2, 1), strengths={2: 0.0, 1: 2.0})
    assert greedy(tiny, uneven, 0.4) == greedy(tiny, vector.at(1), 0.8) != greedy(tiny, vector.at(2, 1), 0.4)
    (path := tmp_path / f"v.{kind}").write_bytes(Export(uneven, 0.4).file_bytes(kind))
    assert steering.load_vector(path).strengths == pytest.approx(uneven.strengths, abs=1e-5)
