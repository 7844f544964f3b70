"""Which generator and engine are chosen, and what people are told about it."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel

from counterspeech import settings as settings_module
from counterspeech.drafting import writer as writer_module
from counterspeech.drafting.options import Options
from counterspeech.drafting.prompts import Brief
from counterspeech.drafting.writer import Writer
from counterspeech.errors import UserError
from counterspeech.models import engines, library, plain
from counterspeech.models.library import Library
from counterspeech.models.progress import current_progress, progress_bar
from counterspeech.settings import DEFAULT_GENERATOR, LIGHT_GENERATOR, Settings
from counterspeech.team.accounts import LOCAL
from counterspeech.ui.render import render
from tests.families import write_model
from tests.helpers import ScriptedGenerator

ONE_SETTING = f"set COUNTERSPEECH_GENERATOR={LIGHT_GENERATOR}"
CHAT = [{"role": "user", "content": "Hello."}]


def header(writer):
    state = {"writer": writer, "remote": None, "progress": current_progress()}
    return render(
        "header", person=LOCAL, local=True, platforms=[], problems={}, troubles=[], **state
    )


def loaded(folder, **settings):
    writer = Writer(Settings(generator=str(folder), **settings))
    writer.warm_up()
    return writer


def with_quantisation(folder, **config):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"quantization_config": config}))
    return folder


def test_an_fp8_checkpoint_runs_on_transformers_and_says_so(home, tmp_path, caplog):
    exact = plain.TransformersGenerator(write_model(tmp_path / "whole", "llama"), torch.float32)
    folder = write_model(tmp_path / "fp8", "llama")
    weights = load_file(folder / "model.safetensors")
    for name in [name for name in weights if "_proj" in name]:
        rows, columns = weights[name].shape
        weights[f"{name}_scale_inv"] = torch.full((rows // 32, columns // 32), 0.01)
        weights[name] = (weights[name] / 0.01).to(torch.float8_e4m3fn)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    writer = loaded(with_quantisation(folder, quant_method="fp8", weight_block_size=[32, 32]))
    found, wanted = (
        g.next_token_logits([CHAT], list("abcdefgh")) for g in (*writer._generators.values(), exact)
    )
    assert found[0] == pytest.approx(wanted[0], abs=0.2)
    for told in (caplog.text, header(writer)):
        assert "runs on transformers" in told
        assert "quantised already" in told


def test_an_awq_checkpoint_names_the_library_that_it_needs(home, tmp_path):
    folder = with_quantisation(write_model(tmp_path, "llama"), quant_method="awq", bits=4)
    with pytest.raises(UserError, match=r"could not be loaded.*pip install"):
        loaded(folder)


def test_a_processor_without_avx2_runs_on_transformers_and_says_so(home, tiny_model, monkeypatch):
    from llvmlite import binding

    from counterspeech.models.int8.processor import instruction_sets

    monkeypatch.setattr(binding, "get_host_cpu_features", lambda: {"avx": True, "avx2": False})
    monkeypatch.setattr(engines, "instruction_sets", instruction_sets.__wrapped__)
    writer = loaded(tiny_model("llama"))
    assert [one.engine for one in writer._generators.values()] == ["transformers"]
    assert "not an x86 with AVX2" in header(writer)
    with pytest.raises(UserError, match="int8 engine cannot run"):
        loaded(tiny_model("llama"), engine="int8")


def test_emulated_bf16_does_not_count(monkeypatch):
    monkeypatch.setattr(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation
    )
    assert plain.best_dtype("cuda") == torch.float16


def test_a_failed_download_and_short_memory_give_the_one_setting(home, tiny_model, monkeypatch):
    memory = psutil.virtual_memory()
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory._replace(available=2e8))
    with pytest.raises(UserError, match=f"0.2 GB is free.*{ONE_SETTING}"):
        loaded(tiny_model("granite"))

    def fails(name):
        raise UserError("It could not be downloaded.")

    monkeypatch.setattr(engines, "model_folder", fails)
    with pytest.raises(UserError, match=f"downloaded.*{ONE_SETTING}"):
        loaded("team/large")
    with pytest.raises(UserError, match=r"downloaded\.$"):
        loaded(LIGHT_GENERATOR)


def test_a_home_with_its_own_light_adapter_keeps_its_generator_and_says_so(home, monkeypatch):
    monkeypatch.delenv("COUNTERSPEECH_GENERATOR")
    monkeypatch.setattr(settings_module, "DEFAULT_GENERATOR", "team/large")
    shutil.copytree(library.BUNDLED / "finetuned", home / "models" / "finetuned" / "ours")
    assert Settings().generator == "team/large"
    own = Library(Settings(generator=LIGHT_GENERATOR))
    own.activate("finetuned", "ours")

    writer = Writer(Settings(), ScriptedGenerator())
    writer.warm_up()
    assert Library(writer.settings).adapter("finetuned")[0].name == "ours"
    assert f"Drafting stays with {LIGHT_GENERATOR}" in header(writer)
    assert Settings(generator="team/large").generator == "team/large"
    own.roll_back("finetuned")
    assert (Settings().generator, Settings().notice) == ("team/large", None)


def test_under_the_default_a_light_adapter_drafts_with_its_own_model(home, monkeypatch):
    monkeypatch.delenv("COUNTERSPEECH_GENERATOR")
    shutil.copytree(library.BUNDLED / "finetuned", home / "models" / "finetuned" / "ours")
    loads = []

    def load(settings, notify):
        loads.append(settings.generator)
        return ScriptedGenerator()

    monkeypatch.setattr(writer_module, "load_generator", load)
    writer, own = Writer(Settings()), Options(method="finetuned", adapter="ours")
    models = [
        writer.write(Brief("Go away."), options)[0].provenance["model"]
        for options in (Options(), own, Options(), own)
    ]
    assert models == [DEFAULT_GENERATOR, LIGHT_GENERATOR] * 2
    assert loads == [DEFAULT_GENERATOR, LIGHT_GENERATOR]
    assert writer.caveat(Options()) is None
    assert f"made for {LIGHT_GENERATOR}, so that model drafts" in writer.caveat(own)
    assert "but the generator is other" in Writer(Settings(generator="other")).obstacle(own)


@pytest.mark.parametrize(
    ("generator", "temperature"), [(DEFAULT_GENERATOR, 0.2), (LIGHT_GENERATOR, 0.7)]
)
def test_an_adapter_from_the_first_release_keeps_its_temperature(home, generator, temperature):
    writer = Writer(Settings(generator=generator), ScriptedGenerator())
    written = writer.write(Brief("Go away."), Options(method="finetuned"))
    assert written[0].provenance["temperature"] == temperature


def test_each_generator_gets_its_own_bundled_adapter(home, tmp_path, monkeypatch):
    light, large = tmp_path / "finetuned", tmp_path / "large" / "finetuned"
    for folder in (light, large):
        shutil.copytree(library.BUNDLED / "finetuned", folder)
    (large / "adapter.json").write_text('{"base_model": "team/large"}')
    monkeypatch.setattr(library, "BUNDLED", tmp_path)
    for generator, folder in ((LIGHT_GENERATOR, light), ("team/large", large)):
        assert Library(Settings(generator=generator)).adapter("finetuned")[0] == folder
    with pytest.raises(UserError, match="Train one for this generator"):
        Library(Settings(generator="team/other")).adapter("finetuned")


def test_the_page_shows_the_bar_and_is_ready_only_after_the_warm_up(home):
    generator, shown = ScriptedGenerator(), []
    writer = Writer(Settings(), generator)

    def warm_up(chat):
        with progress_bar("Downloading team/large", 4 * 10**9) as advance:
            advance(10**9)
            shown.append(header(writer))

    generator.warm_up = warm_up
    writer.warm_up()
    assert "Downloading team/large: 1.00 of 4.00 GB, 00:" in shown[0]
    assert '<progress value="0.25">' in shown[0]
    assert "Models ready" not in shown[-1]
    assert "Models ready" in header(writer)
    assert current_progress() is None


def test_loading_weights_draws_no_bar(tiny_model):
    script = (
        "import sys, torch; from counterspeech.models.plain import load_causal_model; "
        "load_causal_model(sys.argv[1], torch.float32)"
    )
    command = [sys.executable, "-c", script, tiny_model("llama")]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


def test_models_that_load_at_once_do_not_spoil_later_ones(tmp_path, monkeypatch):
    folder, post_init = write_model(tmp_path / "model", "llama"), PreTrainedModel.post_init
    before = (PreTrainedModel.tie_weights, torch.get_default_dtype())
    monkeypatch.setattr(
        PreTrainedModel, "post_init", lambda model: time.sleep(0.2) or post_init(model)
    )
    with ThreadPoolExecutor() as threads:
        first = threads.submit(plain.load_causal_model, folder, torch.bfloat16)
        time.sleep(0.1)
        second = threads.submit(plain.load_causal_model, folder, torch.bfloat16)
    assert first.result().dtype == second.result().dtype == torch.bfloat16
    assert (PreTrainedModel.tie_weights, torch.get_default_dtype()) == before
