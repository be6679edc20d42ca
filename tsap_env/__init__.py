from tsap_env._rules import Rules
from tsap_env._batch import Batch
