"""Named recipes. Each is a whole configuration, and any field can be overridden on the command line."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from vlnce_lgk.perception.config import VIT_B16, PerceptionConfig
from vlnce_lgk.planner.config import AgentConfig, PlannerConfig
from vlnce_lgk.training.config import OptimiserConfig, RolloutConfig, TrainConfig

LXMERT = "unc-nlp/lxmert-base-uncased"
XLM_R = "FacebookAI/xlm-roberta-base"

SMALL = PlannerConfig(
    width=128,
    heads=4,
    feed_forward=256,
    text_layers=2,
    panorama_layers=1,
    global_layers=2,
    local_layers=1,
    dropout=0.0,
    feature_dropout=0.3,
    text_positions=128,
    facts_per_token=25,
)

ABLATIONS: dict[str, dict[str, Any]] = {
    "no-knowledge": {"kgl": False, "kgda": "off"},
    "kgl-only": {"kgda": "off"},
    "kgda-only": {"kgl": False},
    "static-gate": {"kgda": "static"},
}
"""Tables 3 and 4 of the paper."""
_ABLATED = ("planner.kgl", "planner.kgda")


def with_planner(config: TrainConfig, **changes: Any) -> TrainConfig:
    return replace(config, agent=replace(config.agent, planner=replace(config.agent.planner, **changes)))


def r2r_pretrain() -> TrainConfig:
    """LGK's pretraining on R2R."""
    return TrainConfig(
        language_model=LXMERT,
        agent=AgentConfig(perception=PerceptionConfig(VIT_B16, "crops"), landmarks="spacy"),
        pretraining=("mlm", "mrc", "sap"),
        optimiser=OptimiserConfig(rate=1e-5, betas=(0.9, 0.98), clip=5.0, warmup=10_000, anneal=True),
        steps=355_000,
        batch=30,
        micro_batch=2,
    )


def reverie_pretrain() -> TrainConfig:
    """LGK's pretraining on REVERIE."""
    config = replace(r2r_pretrain(), task="reverie", pretraining=("mlm", "mrc", "sap", "og"), steps=110_000)
    return with_planner(config, grounding=True)


def r2r_finetune() -> TrainConfig:
    """LGK's fine-tuning on R2R, with DUET's demonstrator: six forced and six sampled episodes a step."""
    return TrainConfig(language_model=LXMERT, agent=r2r_pretrain().agent, batch=12, micro_batch=2)


def reverie_finetune() -> TrainConfig:
    """LGK's fine-tuning on REVERIE."""
    return with_planner(replace(r2r_finetune(), task="reverie"), grounding=True)


def r2r_ce_finetune() -> TrainConfig:
    """ETPNav's fine-tuning on R2R-CE, with scheduled sampling."""
    return TrainConfig(
        task="r2r-ce",
        language_model=LXMERT,
        agent=AgentConfig(perception=PerceptionConfig(), landmarks="spacy", max_tokens=80),
        rollout=RolloutConfig(forced_share=0.0, teacher_ratio=0.75, augment_waypoints=True),
        optimiser=OptimiserConfig(clip=None),
        steps=15_000,
        batch=16,
        validate_every=1000,
    )


def rxr_ce_finetune() -> TrainConfig:
    """ETPNav's fine-tuning on RxR-CE, in three languages."""
    config = r2r_ce_finetune()
    return replace(
        config,
        task="rxr-ce",
        language_model=XLM_R,
        agent=replace(config.agent, landmarks="rules", max_tokens=200),
        rollout=replace(config.rollout, teacher_interval=4000, sliding=True),
        optimiser=replace(config.optimiser, rate=1.5e-5),
        steps=20_000,
        batch=32,
        micro_batch=2,
    )


def rxr_ce_pretrain() -> TrainConfig:
    """MLM and SAP on the teacher's walks in RxR-CE, from XLM-R."""
    optimiser = replace(r2r_pretrain().optimiser, rate=5e-5)
    return replace(
        rxr_ce_finetune(), pretraining=("mlm", "sap"), optimiser=optimiser, steps=100_000, batch=64
    )


def grow_etpnav() -> TrainConfig:
    """Add LGK's modules to an imported ETPNav (--init), and fine-tune on R2R-CE."""
    return replace(r2r_ce_finetune(), grow=True, steps=5000)


def small_graph() -> TrainConfig:
    """The first stage of lgk-small: the graphs of generated houses, on stored features."""
    return TrainConfig(
        validation="tune",
        validation_episodes=300,
        agent=AgentConfig(SMALL, perception=PerceptionConfig(), max_tokens=128),
        rollout=RolloutConfig(
            forced_share=0.75, forced_weight=1.0, teacher_ratio=0.6, teacher_interval=1000, mirror=0.5
        ),
        optimiser=OptimiserConfig(
            "muon", rate=2e-3, betas=(0.9, 0.98), decay=0.05, clip=5.0, warmup=50, anneal=True
        ),
        steps=3500,
        batch=32,
        micro_batch=8,
        save_every=100,
        validate_every=250,
    )


def small_continuous() -> TrainConfig:
    """The second stage of lgk-small (--init): predicted waypoints and the controller, in the same houses."""
    config = small_graph()
    return replace(
        config,
        task="r2r-ce",
        sim="embedded",
        validation_episodes=150,
        rollout=replace(config.rollout, forced_share=0.5, teacher_ratio=0.5, depth_size=64),
        optimiser=replace(config.optimiser, rate=3e-4, warmup=10),
        steps=250,
        batch=16,
        validate_every=250,
    )


def r2r_blind() -> TrainConfig:
    """The small planner on real R2R with no vision: a test of language and map."""
    config = small_graph()
    config = replace(
        config, validation="val_unseen", validation_episodes=None, steps=2000, validate_every=500
    )
    config = replace(config, agent=replace(config.agent, perception=None))
    return with_planner(config, view_features=0, **ABLATIONS["no-knowledge"])


def recipes() -> dict[str, tuple[str, TrainConfig]]:
    """Each recipe's summary and configuration, by name."""
    makers = [
        r2r_pretrain,
        r2r_finetune,
        reverie_pretrain,
        reverie_finetune,
        r2r_ce_finetune,
        rxr_ce_pretrain,
    ]
    makers += [rxr_ce_finetune, grow_etpnav, small_graph, small_continuous, r2r_blind]
    found = {make.__name__.replace("_", "-"): (make.__doc__ or "", make()) for make in makers}
    for base in ("reverie-pretrain", "reverie-finetune", "small-graph"):
        for name, changes in ABLATIONS.items():
            ablated = replace(with_planner(found[base][1], **changes), over_init=_ABLATED)
            found[f"{base}-{name}"] = f"An ablation of {base}.", ablated
    return {
        name: (summary, replace(config, out=Path("runs", name))) for name, (summary, config) in found.items()
    }
