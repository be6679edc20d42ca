"""A language model as an agent."""

import copy
import json
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from tsap_agents._support.folders import new_file
from tsap_env import LANGUAGES, SLOTS, Column, Event, Rules, encode_action, text
from tsap_env._support.checks import check_seed, one_of, whole_number
from tsap_env._support.files import AnyPath, write_atomically
from tsap_env._support.language import say
from tsap_env.bots import checked_batch

Messages = list[dict[str, str]]


@dataclass
class Conversation:
    """One seat's game, as its model saw it.

    Attributes:
        messages: the rules, and then each prompt and each reply.
        moves: the name of each move that was played.
        retried: how many times the model was asked again.
        replaced: the places in `moves` of those that were chosen at random, for want of a legal reply.
    """

    messages: Messages
    moves: list[str] = field(default_factory=list)
    retried: int = 0
    replaced: list[int] = field(default_factory=list)


class TextAgent:
    """An agent that plays through a chat with a language model.

    Each game is one conversation: the rules, and then `text.prompt` at each of the agent's decisions. A reply
    with no legal move is asked again. If that fails too, a random legal move is played and counted.

    Args:
        reply: a function from a list of `{"role", "content"}` messages to the model's answer. An exception
            from it is not caught, so that a broken server cannot pass for a weak model.
        rules: those of the game, or their fields as keywords. They matter only if you call `act` yourself:
            evaluations, games and environments tell the agent their rules.
        language: that of the prompts, "en" or "ru". Replies are understood in both.
        retries: how many more times to ask for one move.
        threads: how many calls of `reply`, each for another game, may run at the same time.
        seed: the source of the random moves.

    Attributes:
        conversations: a `Conversation` for each game so far. Games in other processes are not in it.

    Example:
        >>> agent = TextAgent(lambda messages: "Move: draw")
        >>> evaluate(agent, "random", games=10).win_share, agent.replaced
    """

    def __init__(
        self,
        reply: Callable[[Messages], str],
        rules: Rules | None = None,
        *,
        language: str = "en",
        retries: int = 2,
        threads: int = 1,
        seed: int = 0,
        **rule_fields: Any,
    ) -> None:
        if not callable(reply):
            raise TypeError(f"reply must be a function from a list of messages to a string, not {reply!r}")
        self._reply, self._language = reply, one_of("language", language, LANGUAGES)
        self._rules = None if rules is None and not rule_fields else Rules.resolve(rules, **rule_fields)
        self._retries = whole_number("retries", retries, 0, 100)
        self._threads, self._seed = whole_number("threads", threads, 1, 1_024), check_seed(seed)
        self.conversations: list[Conversation] = []
        self._by_id: dict[int, Conversation] = {}

    @property
    def decisions(self) -> int:
        """How many moves it has played."""
        return sum(len(conversation.moves) for conversation in self.conversations)

    @property
    def retried(self) -> int:
        """How many times the model was asked again."""
        return sum(conversation.retried for conversation in self.conversations)

    @property
    def replaced(self) -> int:
        """How many of its moves were chosen at random, because no reply named a legal one."""
        return sum(len(conversation.replaced) for conversation in self.conversations)

    def save(self, path: AnyPath) -> None:
        """Write the conversations to a new file, as one JSON object on each line.

        Args:
            path: the file. It must not exist yet.
        """
        marks = {"format": "tsap-conversation", "format_version": 1}
        lines = (json.dumps(marks | asdict(conversation)) + "\n" for conversation in self.conversations)
        write_atomically(new_file(path), "".join(lines))

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        histories: np.ndarray | None = None,
    ) -> np.ndarray:
        """Choose a legal action for each row, as `tsap_env.Agent` describes. It needs `histories`.

        Without `ids` and `starts`, each row starts a new conversation, which tells its whole past.
        """
        rules = self._rules or Rules(players=np.shape(masks)[-1] // SLOTS**2)
        observations, masks = checked_batch(observations, masks, rules.players)
        if histories is None:
            raise ValueError("a TextAgent needs histories, as `Game.ask` and a batch with history=True pass")
        keys = range(len(masks)) if ids is None else np.asarray(ids).tolist()
        for row, key in enumerate(keys):
            if ids is None or starts is None or starts[row] or key not in self._by_id:
                self._by_id[key] = Conversation([{"role": "system", "content": self._instructions(rules)}])
                self.conversations.append(self._by_id[key])

        def decide(row: int) -> int:
            return self._decide(self._by_id[keys[row]], observations[row], masks[row], histories[row], rules)

        if self._threads == 1:
            return np.array([decide(row) for row in range(len(masks))], np.int64)
        with ThreadPoolExecutor(self._threads, "tsap-text") as pool:
            return np.array(list(pool.map(decide, range(len(masks)))), np.int64)

    def _instructions(self, rules: Rules) -> str:
        swap = text.move_name(encode_action("swap", 0, 1, SLOTS - 1), rules.players, language=self._language)
        task = say("prompt.system", self._language, swap=swap)
        return f"{text.rules(rules, language=self._language)}\n\n{task}"

    def _decide(
        self,
        conversation: Conversation,
        observation: np.ndarray,
        mask: np.ndarray,
        history: np.ndarray,
        rules: Rules,
    ) -> int:
        language, moves = self._language, conversation.moves
        prompt = text.observation_prompt(
            observation, mask, history, rules, language=language, whole_past=not moves
        )
        if len(moves) - 1 in conversation.replaced:
            prompt = f"{say('prompt.replaced', language, move=moves[-1])}\n\n{prompt}"
        action = self._ask(conversation, prompt, mask)
        if action is None:
            # Seeded by the history, so that the move depends neither on the batch nor on the threads.
            witnessed = history[history[:, Column.EVENT] != Event.PADDING]
            random = np.random.default_rng([self._seed, zlib.crc32(witnessed.tobytes())])
            action = int(random.choice(np.flatnonzero(mask)))
            conversation.replaced.append(len(moves))
        moves.append(text.move_name(action, rules.players, language=language))
        return action

    def _ask(self, conversation: Conversation, prompt: str, mask: np.ndarray) -> int | None:
        again = say(
            "prompt.no_move", self._language, moves=", ".join(text.moves(mask, language=self._language))
        )
        for attempt in range(1 + self._retries):
            conversation.retried += attempt > 0
            conversation.messages.append({"role": "user", "content": again if attempt else prompt})
            answer = str(self._reply(copy.deepcopy(conversation.messages)) or "")  # A server may give None.
            conversation.messages.append({"role": "assistant", "content": answer})
            with suppress(ValueError):
                return text.parse_move(answer, mask)
        return None

    def _tell_rules(self, rules: Rules) -> None:
        self._rules = rules

    def _with_own_memory(self) -> "TextAgent":
        """A twin for another batch of games. It shares `conversations`, so the counts cover both."""
        twin = copy.copy(self)
        twin._by_id = {}
        return twin

    def __repr__(self) -> str:
        return f"TextAgent({getattr(self._reply, '__name__', type(self._reply).__name__)})"
