"""A local `transformers` model takes the quiz and plays some games.

pip install --upgrade transformers
python experiments/examples/language_model_local.py HuggingFaceTB/SmolLM2-135M-Instruct
"""

import argparse

import torch

import tsap_agents


class LocalModel:
    """A chat model as a `reply` function. It answers in one line, which suits a small model."""

    def __init__(self, name: str) -> None:
        import transformers

        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
        self._stops = [self._tokenizer.eos_token_id, self._tokenizer.encode("\n")[-1]]
        self._cache = transformers.DynamicCache()
        self._cached_tokens = torch.zeros(0, dtype=torch.long)

    def __call__(self, messages: list[dict[str, str]]) -> str:
        begun = [*messages, {"role": "assistant", "content": "Move:"}]
        inputs = self._tokenizer.apply_chat_template(
            begun, continue_final_message=True, return_dict=True, return_tensors="pt"
        )
        tokens = inputs["input_ids"][0]
        # Every prompt starts with the same rules, so the start that it shares with the last one is reused.
        length = min(len(tokens) - 1, len(self._cached_tokens))
        shared = int((tokens[:length] == self._cached_tokens[:length]).cumprod(0).sum())
        if surplus := self._cache.get_seq_length() - shared:
            self._cache.crop(-surplus)
        self._cached_tokens = tokens
        output = self._model.generate(
            **inputs, cache=self._cache, eos_token_id=self._stops, max_new_tokens=8, do_sample=False
        )
        return "Move:" + self._tokenizer.decode(output[0, len(tokens) :], skip_special_tokens=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Test a local language model.")
    parser.add_argument("model", help="its name on the Hugging Face Hub, or its folder")
    parser.add_argument("--positions", type=int, help="how many of the quiz's to answer (default: all)")
    parser.add_argument("--games", type=int, default=20, help="how many to play against random")
    arguments = parser.parse_args()
    model = LocalModel(arguments.model)

    agent = tsap_agents.TextAgent(model, retries=1)
    print(tsap_agents.quiz(agent, positions=arguments.positions))
    print(f"{agent.decisions} answers, {agent.retried} asked again, {agent.replaced} replaced", flush=True)

    agent = tsap_agents.TextAgent(model, retries=1)
    print(tsap_agents.evaluate(agent, "random", games=arguments.games))
    print(f"{agent.decisions} moves, {agent.retried} asked again, {agent.replaced} replaced")


if __name__ == "__main__":
    main()
