"""Networks that know nothing of the game: an encoder, a memory and a head, on the observation alone."""

import torch
from torch import Tensor, nn

from tsap_agents.networks._fast_layers import SparseLinear
from tsap_agents.networks._inputs import Inputs
from tsap_agents.networks._network import Network, float32_by_default
from tsap_env import Rules, observation_space
from tsap_env._support.checks import true_or_false, whole_number

_MAX_SIZE = 8_192


class MLP(Network):
    """`network="mlp"`: an encoder and a head, with no memory. Override `remember` to give it one.

    Args:
        rules: the rules that it is trained under.
        width: units in each layer.
    """

    @float32_by_default()
    def __init__(self, rules: Rules, width: int = 64) -> None:
        super().__init__(rules)
        self.width = whole_number("width", width, 1, _MAX_SIZE)
        floats = observation_space(rules).shape[0]
        self.encoder = nn.Sequential(SparseLinear(floats, width), nn.LayerNorm(width))
        self.head = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU())
        self.output = nn.Linear(width, rules.num_actions + 1)
        nn.init.normal_(self.output.weight, std=0.01)  # The first policy is nearly uniform.

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The logits and the values, as `Network.forward` describes them."""
        encoded = self.encoder(inputs.observations)
        outputs = self.output(self.head(torch.cat([encoded.relu(), self.remember(inputs, encoded)], 1)))
        return outputs[:, 1:], outputs[:, 0]

    def remember(self, inputs: Inputs, encoded: Tensor) -> Tensor:
        """What the head is told beside the present observation. Here, nothing more.

        Args:
            inputs: for its `recur` or `unroll`.
            encoded: the observations, [batch, width].

        Returns:
            [batch, width].
        """
        return encoded

    def hidden_matrices(self) -> list[nn.Parameter]:
        """Every matrix between the encoder and the output."""
        outer = {*self.encoder.parameters(), *self.output.parameters()}
        return [weight for weight in self.parameters() if weight.ndim == 2 and weight not in outer]


class GRU(MLP):
    """`network="gru"`: a gated recurrent unit.

    Args:
        rules: the rules that it is trained under.
        width: units in each layer and in the state.
    """

    @float32_by_default()
    def __init__(self, rules: Rules, width: int = 64) -> None:
        super().__init__(rules, width)
        self.cell = nn.GRUCell(width, width)
        nn.init.constant_(self.cell.bias_hh[width : 2 * width], 1.0)  # The update gate: at first, keep.

    def initial_state(self, rules: Rules) -> Tensor:
        """A blank memory for one seat: zeros, [width]."""
        return torch.zeros(self.width)

    def remember(self, inputs: Inputs, encoded: Tensor) -> Tensor:
        """The cell's state, once it has read this decision's observation."""
        return inputs.recur(self.cell, encoded)


class LSTM(MLP):
    """`network="lstm"`: a long short-term memory.

    Args:
        rules: the rules that it is trained under.
        width: units in each layer, and in each half of the state.
    """

    @float32_by_default()
    def __init__(self, rules: Rules, width: int = 64) -> None:
        super().__init__(rules, width)
        self.cell = nn.LSTMCell(width, width)
        nn.init.constant_(self.cell.bias_hh[width : 2 * width], 1.0)  # The forget gate: at first, keep.

    def initial_state(self, rules: Rules) -> Tensor:
        """Zeros, [2, width]: the output and the cell."""
        return torch.zeros(2, self.width)

    def remember(self, inputs: Inputs, encoded: Tensor) -> Tensor:
        """The cell's output, once it has read this decision's observation."""
        return inputs.recur(self._step, encoded)[:, 0]

    def _step(self, encoded: Tensor, state: Tensor) -> Tensor:
        return torch.stack(self.cell(encoded, state.unbind(1)), 1)


class MinGRU(MLP):
    """`network="mingru"`: a GRU whose gate and new content read the input alone (Feng et al., 2024).

    Args:
        rules: the rules that it is trained under.
        width: units in each layer and in the state.
    """

    @float32_by_default()
    def __init__(self, rules: Rules, width: int = 64) -> None:
        super().__init__(rules, width)
        self.content, self.gate = nn.Linear(width, width), nn.Linear(width, width)
        nn.init.constant_(self.gate.bias, -1.0)  # At first, keep.

    def initial_state(self, rules: Rules) -> Tensor:
        """Zeros, [width]."""
        return torch.zeros(self.width)

    def remember(self, inputs: Inputs, encoded: Tensor) -> Tensor:
        """The state, once the gate has blended the new content into it."""
        return inputs.recur(self._step, self.content(encoded).float(), self.gate(encoded).float().sigmoid())

    def _step(self, content: Tensor, gate: Tensor, state: Tensor) -> Tensor:
        return torch.lerp(state, content, gate)


class LRU(MLP):
    """`network="lru"`: a linear recurrent unit (Orvieto et al., 2023). Its state turns and fades.

    Args:
        rules: the rules that it is trained under.
        width: units in each layer, and complex numbers in the state.
    """

    @float32_by_default()
    def __init__(self, rules: Rules, width: int = 64) -> None:
        super().__init__(rules, width)
        self.write, self.read = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        radii = torch.empty(width).uniform_(0.7, 0.99)  # At first, a unit remembers 3 to 100 decisions.
        self.log_fading = nn.Parameter((-radii.log()).log())
        self.log_angle = nn.Parameter(torch.empty(width).uniform_(0.001, torch.pi / 10).log())

    def initial_state(self, rules: Rules) -> Tensor:
        """Zeros, [2, width]: the real and the imaginary parts. ONNX has no complex numbers."""
        return torch.zeros(2, self.width)

    def remember(self, inputs: Inputs, encoded: Tensor) -> Tensor:
        """A readout of the state, which is multiplied by its eigenvalues before the input is added."""
        radius, angle = (-self.log_fading.exp()).exp(), self.log_angle.exp()
        stay, turn = radius * angle.cos(), radius * torch.stack([-angle.sin(), angle.sin()])

        def step(written: Tensor, state: Tensor) -> Tensor:
            return written + stay * state + turn * state.flip(1)

        written = self.write(encoded).view(-1, 2, self.width) * (1 - radius**2).sqrt()
        return self.read(inputs.recur(step, written).flatten(1))


class DeltaNet(MLP):
    """`network="deltanet"`: a matrix that maps keys to values, kept by the delta rule (Schlag et al., 2021).

    Args:
        rules: the rules that it is trained under.
        width: units in each layer.
        heads: separate matrices.
        head_size: units in a key and in a value.
        negative_eigenvalues: let a step go up to twice as far, which reflects the state. A reflection can
            exchange two entries, as a Swap does (Grazzi et al., 2025).
    """

    @float32_by_default()
    def __init__(
        self,
        rules: Rules,
        width: int = 64,
        heads: int = 2,
        head_size: int = 16,
        negative_eigenvalues: bool = False,
    ) -> None:
        super().__init__(rules, width)
        self.heads = whole_number("heads", heads, 1, _MAX_SIZE)
        self.size = whole_number("head_size", head_size, 1, _MAX_SIZE)
        self.longest_step = 2 if true_or_false("negative_eigenvalues", negative_eigenvalues) else 1
        self.project = nn.Linear(width, heads * (3 * head_size + 1))
        self.read = nn.Sequential(
            nn.Flatten(), nn.LayerNorm(heads * head_size), nn.Linear(heads * head_size, width)
        )

    def initial_state(self, rules: Rules) -> Tensor:
        """Zeros, [heads, key, value]."""
        return torch.zeros(self.heads, self.size, self.size)

    def remember(self, inputs: Inputs, encoded: Tensor) -> Tensor:
        """What the matrices hold for this decision's queries, once its values are written."""
        projected = self.project(encoded).view(-1, self.heads, 3 * self.size + 1)
        queries, keys, values, steps = projected.split([self.size] * 3 + [1], -1)
        queries, keys = nn.functional.normalize(queries, dim=-1), nn.functional.normalize(keys, dim=-1)
        states = inputs.recur(self._step, keys[..., None], values, self.longest_step * steps.sigmoid())
        return self.read((queries[..., None] * states).sum(2))

    def _step(self, key: Tensor, value: Tensor, step: Tensor, state: Tensor) -> Tensor:
        """Move what the state holds for the key towards the value."""
        change = step * (value - (key * state).sum(2))
        return torch.addcmul(state, key, change[:, :, None])


class Block(nn.Module):
    """A pre-norm transformer layer whose heads share their keys and values (multi-query attention)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, (heads + 2) * self.size))
        self.merge = nn.Linear(heads * self.size, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(self, tokens: Tensor, cache: Tensor) -> tuple[Tensor, Tensor]:
        """`tokens` is [batch, time, width]. A row of `cache` is a key, a value, and 1 once it is filled."""
        time, window = tokens.shape[1], cache.shape[1]
        queries, new = self.project(tokens).split([self.heads * self.size, 2 * self.size], -1)
        cache = torch.cat([cache, nn.functional.pad(new, (0, 1), value=1.0)], 1)
        keys, values, filled = cache.split(self.size, -1)  # Each is [batch, window + time, ...].

        # ALiBi: each head discounts a token by its age, at a rate of its own.
        positions = torch.arange(window + time, device=tokens.device)
        ages = (positions[window:, None] - positions)[:, None]  # [time, 1, window + time]
        rates = 0.5 ** torch.arange(1, self.heads + 1, device=tokens.device)[:, None]
        bias = torch.where((ages >= 0) & (ages <= window), -rates * ages, -1e4).flatten(0, 1)
        bias = bias + 1e4 * (filled.detach().transpose(1, 2) - 1)  # [batch, time * heads, window + time]

        queries = queries.reshape(-1, time * self.heads, self.size)
        weights = torch.baddbmm(bias, queries, keys.transpose(1, 2), alpha=self.size**-0.5).softmax(-1)
        tokens = tokens + self.merge((weights @ values).reshape(-1, time, self.heads * self.size))
        return tokens + self.mlp(tokens), cache[:, time:]


class Transformer(MLP):
    """`network="transformer"`: causal attention over the seat's last decisions, with a token for each.

    Args:
        rules: the rules that it is trained under.
        width: units in each layer.
        layers: of attention.
        heads: in each layer.
        window: how many earlier decisions a layer attends to.
    """

    @float32_by_default()
    def __init__(
        self, rules: Rules, width: int = 64, layers: int = 1, heads: int = 4, window: int = 64
    ) -> None:
        super().__init__(rules, width)
        whole_number("layers", layers, 1, _MAX_SIZE)
        whole_number("heads", heads, 1, width)
        whole_number("window", window, 1, _MAX_SIZE)
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self._cache_shape = layers, window, 2 * (width // heads) + 1

    def initial_state(self, rules: Rules) -> Tensor:
        """An empty cache of keys and values for each layer."""
        return torch.zeros(self._cache_shape)

    def remember(self, inputs: Inputs, encoded: Tensor) -> Tensor:
        """This decision's token, as the last layer leaves it."""
        return inputs.unroll(self._attend, encoded)

    def _attend(self, tokens: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        caches = list(state.unbind(1))
        for layer, block in enumerate(self.blocks):
            tokens, caches[layer] = block(tokens, caches[layer])
        return tokens, torch.stack(caches, 1)


STOCK_NETWORKS: dict[str, type[Network]] = {
    kind.__name__.lower(): kind for kind in (MLP, GRU, LSTM, MinGRU, LRU, DeltaNet, Transformer)
}
