"""The generator as something to train: loading it with an adapter, and saving the result."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import nn
from transformers import AutoConfig, PrinterCallback, TrainerCallback

from admin.progress import Progress
from admin.training.cards import write_card
from admin.training.configs import AdapterConfig
from counterspeech.drafting import prompts
from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.models.engines import int8_obstacle
from counterspeech.models.hub import best_device, model_folder
from counterspeech.models.int8.model import load_int8_model
from counterspeech.models.int8.weights import original_head
from counterspeech.models.library import Library
from counterspeech.models.manifest import AdapterManifest
from counterspeech.models.plain import best_dtype, load_causal_model
from counterspeech.settings import Settings
from counterspeech.text import digest

CHECKPOINT_STEPS = 5


def _base_model(folder: Path, config: AdapterConfig) -> Any:
    if getattr(AutoConfig.from_pretrained(folder), "quantization_config", None):
        raise UserError("A quantised checkpoint cannot be trained. Choose the original model.")
    if not config.int8:
        return load_causal_model(folder, best_dtype(best_device()))
    if obstacle := int8_obstacle(folder) or (best_device() != "cpu" and "it is for CPUs"):
        raise UserError(f"int8 training is not possible here: {obstacle}.")
    model = load_int8_model(folder, backward=True)
    if getattr(config, "algorithm", None) == "rloo":
        # TRL's RLOO multiplies by the head's weight itself.
        model.lm_head = nn.Linear(1, 1, bias=False)
        model.lm_head.weight = nn.Parameter(original_head(folder), requires_grad=False)
    return model


def _check_architecture(model: Any, config: AdapterConfig) -> None:
    name = model.config.model_type
    if not hasattr(model.get_decoder(), "layers") or not _projections(model):
        raise UserError(
            f"The {name} architecture cannot be trained here: it is not a stack of layers with "
            "linear projections. Choose a Granite, Llama, Qwen, Mistral or Gemma model."
        )
    kinds = set(getattr(model.config.get_text_config(), "layer_types", None) or [])
    recurrent = kinds - {"full_attention", "sliding_attention"}
    if recurrent and getattr(config, "algorithm", None) == "ppo":
        raise UserError(
            f"PPO cannot train the {name} architecture, because some of its layers do not use "
            "plain attention. Choose the algorithm rloo."
        )


def load_policy(
    settings: Settings, config: AdapterConfig, dropout: float, start: Path | None
) -> Any:
    """The generator with an adapter whose top layers can be trained: new, or a copy of `start`."""
    model = _base_model(model_folder(settings.generator), config)
    _check_architecture(model, config)
    torch.manual_seed(config.seed)
    layers = model.get_decoder().layers
    lowest = max(0, len(layers) - (config.top_layers or len(layers)))
    if start:
        lora = LoraConfig.from_pretrained(str(start))
    else:
        lora = LoraConfig(
            r=config.lora_rank,
            lora_alpha=config.lora_alpha,
            target_modules=_projections(model),
            layers_to_transform=list(range(lowest, len(layers))),
            task_type="CAUSAL_LM",
        )
    lora.lora_dropout, lora.inference_mode = dropout, False
    if not start:
        return get_peft_model(model, lora)
    policy = PeftModel.from_pretrained(model, start, is_trainable=True, config=lora)
    layers[:lowest].requires_grad_(False)
    return policy


def _projections(model: Any) -> list[str]:
    linear = (
        name
        for name, module in model.get_decoder().layers.named_modules()
        if isinstance(module, nn.Linear)
    )
    return sorted({name.rpartition(".")[2] for name in linear})


def training_chat(config: AdapterConfig, brief: prompts.Brief, style: str) -> prompts.Chat:
    if config.paper_prompt:
        return prompts.paper_chat(brief.comment, "baseline")
    return prompts.adapter_chat(brief, style)


def save_adapter(
    model: Any,
    slot: str,
    config: AdapterConfig,
    settings: Settings,
    comments: Iterable[str],
    examples: dict[str, int],
    curve: list[dict[str, float]],
    inherited_digests: Iterable[str] = (),
) -> None:
    manifest = AdapterManifest(
        base_model=settings.generator,
        outcome=getattr(config, "outcome", None),
        paper_prompt=config.paper_prompt,
        briefed=True,
        comment_digests=sorted({*map(digest, comments), *inherited_digests}),
        training={
            "command": config.command(),
            "about": config.about,
            "examples": examples,
            "curve": curve,
        },
    )
    for name, parameter in model.named_parameters():
        if "lora_" in name:
            parameter.data = parameter.data.half()
    model.peft_config["default"].base_model_name_or_path = settings.generator
    with (
        replacing(Library(settings).root / slot / config.name) as folder,
        tempfile.TemporaryDirectory() as saved,
    ):
        model.save_pretrained(saved, selected_adapters=["default"], save_embedding_layers=False)
        folder.mkdir()
        for name in ("adapter_config.json", "adapter_model.safetensors"):
            shutil.copyfile(Path(saved) / name, folder / name)
        (folder / manifest.file).write_text(manifest.model_dump_json() + "\n", encoding="utf-8")
        write_card(folder, slot, manifest)


def trainer_arguments(config: AdapterConfig, workspace: Path) -> dict[str, Any]:
    """What TRL's trainers share here."""
    on_cpu = best_device() == "cpu"
    return {
        "output_dir": str(workspace),
        "use_cpu": on_cpu,
        "bf16": best_device() == "cuda" and best_dtype("cuda") == torch.bfloat16,
        "activation_checkpointing": not on_cpu,
        "seed": config.seed,
        "logging_steps": 1,
        "save_steps": CHECKPOINT_STEPS,
        "save_total_limit": 2,
        "report_to": "none",
        "disable_tqdm": True,
        "ddp_find_unused_parameters": False,
    }


class _Reporter(TrainerCallback):
    def __init__(self, progress: Progress, names: dict[str, str]) -> None:
        self._progress, self._names = progress, names

    def point(self, logged: dict[str, float]) -> dict[str, float]:
        return {ours: round(float(logged[n]), 5) for n, ours in self._names.items() if n in logged}

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if state.is_world_process_zero and (point := self.point(logs)):
            self._progress("Training", state.global_step, state.max_steps, **point)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A kill can leave a checkpoint half written, so only a marked one is resumed.
        (Path(args.output_dir) / f"checkpoint-{state.global_step}" / "complete").touch()


def run_trainer(trainer: Any, progress: Progress, names: dict[str, str]) -> list[dict[str, float]]:
    """Train, resuming if possible. Return the curve of the logged values in `names`, renamed."""
    reporter = _Reporter(progress, names)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(reporter)
    saved = [
        marker.parent for marker in Path(trainer.args.output_dir).glob("checkpoint-*/complete")
    ]
    last = max(saved, key=lambda folder: int(folder.name.partition("-")[2]), default=None)
    trainer.train(resume_from_checkpoint=last and str(last))
    trainer.accelerator.wait_for_everyone()
    points = (
        {"step": logged["step"], **reporter.point(logged)} for logged in trainer.state.log_history
    )
    return [point for point in points if len(point) > 1]
