"""The rules and prompts in words, the moves' names, and the parser of replies."""

import pytest

from helpers import CALL, DISCARD, DRAW, END, KEEP, MEMORIES, SWAP, TAKE, VARIANTS, play, stacked, wander
from tsap_env import Game, Rules, encode_action, text

HANDS = [[3, 1, 1, 8], [2, 2, 6, 6]]
START, HOLDING = stacked(HANDS, 5), play(stacked(HANDS, 5, [4]), DRAW)
PAUSE = play(stacked(HANDS, 5, [4]), DRAW, DISCARD)
SWAPPING = play(stacked(HANDS, 5, [SWAP]), DRAW)
SWAPPING_AMONG_THREE = play(stacked([*HANDS, [9, 9, 9, 9]], 5, [SWAP]), DRAW)


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("rules", VARIANTS, ids=range(len(VARIANTS)))
def test_a_prompt_holds_no_hidden_card_and_is_what_an_agent_gets(rules, memory):
    game, changed = Game(rules, 3, memory), 0
    for number, _ in zip(range(60), wander(game, 3), strict=False):
        seat = number % rules.players
        prompt, redealt = text.prompt(game, seat), game.resample(seat, number, fit_history=True)
        assert text.prompt(redealt, seat) == prompt
        assert (
            text.observation_prompt(game.observe(seat), game.action_mask(seat), game.history(seat), rules)
            == prompt
        )
        assert ("Your moves" in prompt) == (seat == game.player)
        changed += redealt.hands != game.hands
    assert changed


def test_without_a_memory_a_card_is_told_once():
    def prompts(outer, memory):
        game = stacked([[outer, 1, 1, 8], HANDS[1]], 5, [4, 0], memory)
        return text.prompt(game, 0), text.prompt(play(game, DRAW, DISCARD, END, DRAW, DISCARD, END), 0)

    (first, later), (other_first, other_later) = prompts(3, "none"), prompts(7, "none")
    assert first != other_first
    assert later == other_later
    assert "Ryzhik discards the 0" in later
    assert prompts(3, "perfect")[1] != prompts(7, "perfect")[1]


def test_a_game_from_a_position_has_a_prompt():
    prompt = text.prompt(Game.from_position("1 ? ? 5", discards=3, caller=1), 0)
    assert "[ 1 ] [ ? ] [ ? ] [ 5 ]" in prompt
    assert "Your last turn" in prompt


def test_the_rules_in_force_are_told():
    told = text.rules(Rules(players=4, open_cards=True, wrong_call_penalty=17, earliest_call=3))
    assert all(words in told for words in ("4 players", "face up", "17", "turn 3", "Swap (x8)"))
    assert "face up" not in text.rules()
    assert "Обмен" in text.rules(language="ru")


@pytest.mark.parametrize("language", ["en", "ru"])
@pytest.mark.parametrize("rules", VARIANTS[:3], ids=range(3))
def test_every_move_has_a_name_that_is_read_back(rules, language):
    game = Game(rules, 1)
    for _ in zip(range(80), wander(game, 1), strict=False):
        moves = text.moves(game, language=language)
        assert list(moves.values()) == game.legal_actions()
        for name, action in moves.items():
            assert text.parse_move(f"Hmm, 3 is low.\n**{name.upper()}**.", game) == action


@pytest.mark.parametrize(
    ("game", "reply", "action"),
    [
        (START, " Draw.", DRAW),
        (START, "I could take 1, but the 5 is too high, so I draw.", DRAW),
        (START, "I'll draw, and then maybe keep 2.", DRAW),
        (START, "Draw rather than take 1", DRAW),
        (START, "I take the 5 from the discard pile into slot 4", TAKE + 3),
        (START, "<think>Move: take 1? No.</think>\nTAKE_4", TAKE + 3),
        (START, '```json\n{"why": "no need to draw", "move": "take 4"}\n```', TAKE + 3),
        (START, "**Final answer:**\n\ntake 4\n\nTo draw is riskier.", TAKE + 3),
        (
            START,
            "Options:\n- **draw**: risky\n- **take 4**: safe\n\nI choose take 4.\nMove: take 4",
            TAKE + 3,
        ),
        (START, "- **take 4**: safe\n- **draw**: risky\n\nSo I choose:\ntake 4", TAKE + 3),
        (START, "My best move is draw, or so I thought.\nNo: an 8 is worse.\n\n**take 4**", TAKE + 3),
        (START, "Думаю, лучше не тянуть. Ход: Взять 4", TAKE + 3),
        (HOLDING, "Keep 4 and discard the 8", KEEP + 3),
        (HOLDING, "I put the 4 in slot 2.", KEEP + 1),
        (HOLDING, "keep 4 in slot 2", KEEP + 1),
        (HOLDING, "keep 2, as it is a good card to keep", KEEP + 1),
        (HOLDING, "**Discard** the 4. I would keep 1 otherwise.", DISCARD),
        (PAUSE, "I will end my turn, and won’t call.", END),
        (PAUSE, "Tsap-Tsarapych!", CALL),
        (SWAPPING, "Swap my slot 4 with Ryzhik's slot 2", encode_action("swap", 3, 1, 1)),
        (SWAPPING, "`swap(4, 2)`", encode_action("swap", 3, 1, 1)),
        (SWAPPING_AMONG_THREE, "swap 1 dymka 3", encode_action("swap", 0, 2, 2)),
    ],
)
def test_replies_are_read_as_models_write_them(game, reply, action):
    assert text.parse_move(reply, game) == action


@pytest.mark.parametrize(
    ("game", "reply"),
    [
        (START, ""),
        (START, "What a nice game! I like to withdraw."),
        (START, "take"),
        (START, "take 5"),
        (START, "take 12"),
        (START, "take -1"),
        (START, "I could draw. Move: call"),
        (START, "Your moves: draw, take 1, take 2, take 3, take 4."),
        (START, "<think>I might draw"),
        (PAUSE, "end or call"),
        (SWAPPING_AMONG_THREE, "swap 1 3"),
    ],
)
def test_a_reply_without_one_legal_move_is_refused_with_the_moves(game, reply):
    with pytest.raises(ValueError, match=", ".join(text.moves(game))):
        text.parse_move(reply, game)
