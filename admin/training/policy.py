"""The generator as something to train: loading it with an adapter, and saving the result."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor, nn
from transformers import PrinterCallback, TrainerCallback

from admin.progress import Progress
from admin.training.cards import write_card
from admin.training.configs import AdapterConfig
from counterspeech.drafting import prompts
from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.models.engines import int8_obstacle
from counterspeech.models.hub import best_device, model_folder
from counterspeech.models.int8 import Int8Linear, quantised
from counterspeech.models.library import Library
from counterspeech.models.manifest import AdapterManifest
from counterspeech.models.plain import best_dtype, load_causal_model
from counterspeech.settings import Settings
from counterspeech.text import digest

CHECKPOINT_STEPS = 5


class _Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "FrozenInt8") -> Tensor:
        context.layer = layer
        return layer.product(rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed(gradient), None


class FrozenInt8(nn.Linear):
    """A frozen linear layer on the kernels that serve, in both directions."""

    def __init__(self, source: nn.Linear, passes_gradients: bool) -> None:
        super().__init__(1, 1, bias=False)
        self.requires_grad_(False)
        self.in_features, self.out_features = source.in_features, source.out_features
        self.product = Int8Linear(*quantised(source.weight.data))
        self.transposed = Int8Linear(*quantised(source.weight.data.T)) if passes_gradients else None

    def forward(self, rows: Tensor) -> Tensor:
        return _Int8Product.apply(rows, self)


def load_policy(
    settings: Settings, config: AdapterConfig, dropout: float, start: Path | None
) -> Any:
    """The generator with a trainable adapter: a new one, or a copy of `start`."""
    folder = model_folder(settings.generator)
    if config.int8 and (
        obstacle := int8_obstacle(folder) or (best_device() != "cpu" and "it is for CPUs")
    ):
        raise UserError(f"int8 training is not possible here: {obstacle}.")
    torch.manual_seed(config.seed)
    model = load_causal_model(folder, torch.bfloat16 if config.int8 else best_dtype(best_device()))
    count = model.config.num_hidden_layers
    if start:
        lora = LoraConfig.from_pretrained(str(start))
    else:
        lora = LoraConfig(
            r=config.lora_rank,
            lora_alpha=config.lora_alpha,
            target_modules=_projections(model),
            layers_to_transform=list(range(max(0, count - (config.top_layers or count)), count)),
            task_type="CAUSAL_LM",
        )
    lora.lora_dropout, lora.inference_mode = dropout, False
    if config.int8:
        first = min(lora.layers_to_transform or [0])
        for at, layer in enumerate(model.model.layers):
            for name in [n for n, module in layer.named_modules() if isinstance(module, nn.Linear)]:
                layer.set_submodule(name, FrozenInt8(layer.get_submodule(name), at >= first))
        model.float()
    if start:
        return PeftModel.from_pretrained(model, start, is_trainable=True, config=lora)
    return get_peft_model(model, lora)


def _projections(model: Any) -> list[str]:
    linear = (
        name
        for name, module in model.get_decoder().named_modules()
        if isinstance(module, nn.Linear)
    )
    return sorted({name.rpartition(".")[2] for name in linear})


def training_chat(config: AdapterConfig, comment: str, style: str) -> prompts.Chat:
    if config.paper_prompt:
        return prompts.paper_chat(comment, "baseline")
    return prompts.adapter_chat(comment, style)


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
        "bf16": best_device() == "cuda" and torch.cuda.is_bf16_supported(),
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
