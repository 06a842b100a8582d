"""ETPNav's and DUET's planners as configurations of this project's."""

from dataclasses import replace
from typing import Any

from torch import nn

from vlnce_lgk.errors import BadFileError
from vlnce_lgk.perception.config import VIT_B32, PerceptionConfig
from vlnce_lgk.planner.config import AgentConfig, Conventions, PlannerConfig
from vlnce_lgk.planner.encoders import PanoramaEncoder
from vlnce_lgk.planner.layers import Attention
from vlnce_lgk.planner.network import Planner
from vlnce_lgk.planner.topomap import MapConfig
from vlnce_lgk.training.released.source import Source

BERT, XLM_R = "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base"
TOKENIZERS = {30522: BERT, 250002: XLM_R}
"""By the size of the vocabulary."""

_HEAD_WIDTH = 64
_PRETRAINING_ONLY = (
    r"mlm_head\.|(image|obj)_classifier\.|\w+\.encoder\.x_layers\.\d\.lang_(self_att|inter|output)\."
)

DUET = AgentConfig(
    PlannerConfig(
        view_features=768,
        kgl=False,
        kgda="off",
        conventions=Conventions(
            distance_unit=30.0, pair_distance_unit=1.0, own_bearing_is_north=True, snap_camera=True
        ),
    ),
    MapConfig(front_only=False, remember_approach=False),
    graphs_only=True,
)
PRETRAINED_ETPNAV = AgentConfig(
    PlannerConfig(
        local_layers=0,
        depth_features=128,
        boxes=False,
        kgl=False,
        kgda="off",
        conventions=Conventions(
            distance_unit=30.0, pair_distance_unit=30.0, own_bearing_is_north=True, level_candidates=True
        ),
    ),
    MapConfig(merge_radius=0.5, front_only=True, remember_approach=False),
    perception=PerceptionConfig(VIT_B32),
    max_tokens=80,
)
ETPNAV = replace(
    PRETRAINED_ETPNAV,
    planner=replace(
        PRETRAINED_ETPNAV.planner,
        conventions=replace(
            PRETRAINED_ETPNAV.planner.conventions, hops_count_nodes=True, elevation_from_z=True
        ),
    ),
)


def convert_planner(source: Source, pretrained: bool) -> tuple[AgentConfig, Planner]:
    """`source` holds what a fine-tuned file has under `vln_bert.`."""
    if pretrained:
        source.discard(_PRETRAINING_ONLY)
    config = _config(source, pretrained)
    return config, source.build(lambda: Planner(config.planner), _fill_planner)


def _config(source: Source, pretrained: bool) -> AgentConfig:
    """Widths are read from the tensors. Depths are the published ones, so that a lost layer is noticed."""
    duet = source.has("local_encoder.")
    config = DUET if duet else PRETRAINED_ETPNAV if pretrained else ETPNAV
    vocabulary, width = source.matrix_shape("embeddings.word_embeddings.weight")
    if vocabulary not in TOKENIZERS or width % _HEAD_WIDTH:
        raise BadFileError(
            f"{source.origin} embeds {vocabulary} words in {width} channels, unlike BERT and XLM-R."
        )
    planner = replace(
        config.planner,
        vocabulary=vocabulary,
        width=width,
        heads=width // _HEAD_WIDTH,
        feed_forward=source.matrix_shape("lang_encoder.layer.0.intermediate.dense.weight")[0],
        text_positions=source.matrix_shape("embeddings.position_embeddings.weight")[0],
    )
    if duet:
        features = source.matrix_shape("img_embeddings.img_linear.weight")[1]
        planner = replace(planner, view_features=features, grounding=source.has("og_head."))
    if TOKENIZERS[vocabulary] == XLM_R:
        config = replace(config, languages=("en", "hi", "te"), max_tokens=200)
        planner = replace(planner, conventions=replace(planner.conventions, layer_epsilon=1e-5))
    return replace(config, planner=planner)


def _fill_planner(source: Source, planner: Planner) -> None:
    config, text = planner.config, planner.text
    source.fill(text.words, "embeddings.word_embeddings")
    source.fill(text.positions, "embeddings.position_embeddings")
    source.fill(text.norm, "embeddings.LayerNorm")
    modalities = source.take("embeddings.token_type_embeddings.weight", (2, config.width))
    text.modality.copy_(modalities[0])
    planner.panorama.modality.copy_(modalities[1])
    for depth, layer in enumerate(text.layers):
        fill_bert_layer(source, layer, f"lang_encoder.layer.{depth}")
    _fill_panorama(source, planner.panorama)

    branch = planner.global_branch
    source.fill(branch.steps, "global_encoder.gmap_step_embeddings")
    source.fill(branch.position, "global_encoder.gmap_pos_embeddings")
    branch.distance_weight.copy_(source.take("global_encoder.sprel_linear.weight", (1, 1)).squeeze())
    source.take("global_encoder.sprel_linear.bias", (1,))  # cancels in the softmax
    for depth, layer in enumerate(branch.layers):
        fill_cross_layer(source, layer, f"global_encoder.encoder.x_layers.{depth}")
    if not config.local_layers:
        # ETPNav's head has a dropout before its last layer.
        for index, theirs in ((0, 0), (2, 2), (3, 4)):
            source.fill(branch.head[index], f"global_sap_head.net.{theirs}")
        return
    source.fill(branch.head, "global_sap_head.net")
    source.fill(planner.local_branch.position, "local_encoder.vp_pos_embeddings")
    for depth, layer in enumerate(planner.local_branch.layers):
        fill_cross_layer(source, layer, f"local_encoder.encoder.x_layers.{depth}")
    source.fill(planner.local_branch.head, "local_sap_head.net")
    source.fill(planner.fusion.head, "sap_fuse_linear.net")
    if config.grounding:
        source.fill(planner.object_head, "og_head.net")


def _fill_panorama(source: Source, encoder: PanoramaEncoder) -> None:
    source, width = source.split_off("img_embeddings."), encoder.config.width
    encoder.view_mean.zero_()
    projections = {"img": encoder.image, "loc": encoder.location}
    if encoder.config.depth_features:
        projections["dep"] = encoder.depth
    for name, (linear, norm) in projections.items():
        source.fill(linear, f"{name}_linear")
        source.fill(norm, f"{name}_layer_norm")
    source.fill(encoder.kinds, "nav_type_embedding")
    source.fill(encoder.norm, "layer_norm")
    source.fill(encoder.output_norm, "pano_encoder.norm")
    layer: Any
    for depth, layer in enumerate(encoder.layers):
        name, attention = f"pano_encoder.layers.{depth}", layer.attention
        for kind, shape in (("weight", (3 * width, width)), ("bias", (3 * width,))):
            packed = source.take(f"{name}.self_attn.in_proj_{kind}", shape)
            attention.query.get_parameter(kind).copy_(packed[:width])
            attention.key_value.get_parameter(kind).copy_(packed[width:])
        source.fill(attention.output, f"{name}.self_attn.out_proj")
        source.fill(layer.attention_norm, f"{name}.norm1")
        source.fill(layer.feed_forward[0], f"{name}.linear1")
        source.fill(layer.feed_forward[2], f"{name}.linear2")
        source.fill(layer.output_norm, f"{name}.norm2")
    source.finish()


def fill_bert_layer(source: Source, layer: Any, name: str) -> None:
    """A `Layer` from one with BERT's names."""
    _fill_layer(source, layer, f"{name}.attention", f"{name}.intermediate", f"{name}.output")


def fill_cross_layer(source: Source, layer: Any, name: str) -> None:
    """A `Layer` with cross-attention from the visual side of one with LXMERT's names."""
    _fill_attention(source, layer.cross_attention, layer.cross_norm, f"{name}.visual_attention", "att")
    _fill_layer(source, layer, f"{name}.visn_self_att", f"{name}.visn_inter", f"{name}.visn_output")


def _fill_layer(source: Source, layer: Any, attention: str, intermediate: str, output: str) -> None:
    _fill_attention(source, layer.attention, layer.attention_norm, attention, "self")
    source.fill(layer.feed_forward[0], f"{intermediate}.dense")
    source.fill(layer.feed_forward[2], f"{output}.dense")
    source.fill(layer.output_norm, f"{output}.LayerNorm")


def _fill_attention(source: Source, attention: Attention, norm: nn.Module, name: str, inner: str) -> None:
    source.fill(attention.query, f"{name}.{inner}.query")
    source.fill(attention.key_value, f"{name}.{inner}.key", f"{name}.{inner}.value")
    source.fill(attention.output, f"{name}.output.dense")
    source.fill(norm, f"{name}.output.LayerNorm")
