"""Neural networks as models of vision. Importing this package does not import torch."""

from popout_analysis.models.networks.names import SHORT_NAMES
from popout_analysis.models.networks.network import Network

__all__ = ["SHORT_NAMES", "Network"]
