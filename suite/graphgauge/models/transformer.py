"""The encoder layer of Graphormer and Graph-BERT: attention, then a GELU FFN as wide as the model."""

from torch import Tensor, nn

from graphgauge.config import ModelConfig
from graphgauge.data.structure import Segments
from graphgauge.models.attention import SelfAttention
from graphgauge.models.blocks import Dropout, FeedForward, LayerNorm
from graphgauge.ops import PairBias


class TransformerLayer(nn.Module):
    def __init__(self, config: ModelConfig, pre_norm: bool, epsilon: float = 1e-5) -> None:
        super().__init__()
        self.pre_norm, self.dropout = pre_norm, Dropout(config.dropout)
        self.attention, self.ffn = (
            SelfAttention(config),
            FeedForward(config.width, config.width, activation="gelu"),
        )
        self.attention_norm, self.ffn_norm = (
            LayerNorm(config.width, epsilon),
            LayerNorm(config.width, epsilon),
        )

    def forward(self, x: Tensor, segments: Segments, bias: PairBias | None = None) -> Tensor:
        if self.pre_norm:
            x = self.dropout(self.attention.within(self.attention_norm(x), segments, bias), x)
            return self.dropout(self.ffn(self.ffn_norm(x)), x)
        x = self.attention_norm(self.dropout(self.attention.within(x, segments, bias), x))
        return self.ffn_norm(self.dropout(self.ffn(x), x))
