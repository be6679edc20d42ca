from .network import CompiledNetwork as CompiledNetwork
from .network import Snapshots as Snapshots
from .network import compile_network as compile_network
