"""Tiny random encoders and a small made-up corpus, built on the spot."""

import string

import torch
import transformers
from tokenizers import (
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

EXAMPLES = [
    "[Mira Tan](PERSON) brewed [oolong](TEA) in [Taipei](CITY).",
    "We sent [green sencha](TEA) to [Oslo](CITY) on Monday.",
    "[Jonas](PERSON) likes [assam](TEA) with milk.",
    "The shop in [New Delhi](CITY) belongs to [Ravi Kumar Rao](PERSON).",
    "Nothing was sold today.",
    "Ask [Ines](PERSON) about the [smoked lapsang](TEA) from [Porto](CITY).",
]
TEXTS = [
    "Mira Tan brewed oolong in Taipei.",
    "We sent green sencha to Oslo on Monday.",
    "Jonas likes assam with milk.",
    "The shop in New Delhi belongs to Ravi Kumar Rao.",
    "Nothing was sold today.",
    "Ask Ines about the smoked lapsang from Porto.",
]
ENTITIES = [
    [("Mira Tan", "PERSON"), ("oolong", "TEA"), ("Taipei", "CITY")],
    [("green sencha", "TEA"), ("Oslo", "CITY")],
    [("Jonas", "PERSON"), ("assam", "TEA")],
    [("New Delhi", "CITY"), ("Ravi Kumar Rao", "PERSON")],
    [],
    [("Ines", "PERSON"), ("smoked lapsang", "TEA"), ("Porto", "CITY")],
]
RAW = [
    frame.format(person=person, tea=tea, city=city)
    for frame in ("{person} brewed {tea} in {city}.", "Ask {person} about the {tea} from {city}.")
    for person in ("Mira Tan", "Jonas", "Ravi Kumar Rao")
    for tea in ("assam", "green sencha", "smoked lapsang")
    for city in ("Oslo", "Porto", "New Delhi")
] + ["Nothing was sold yesterday."]
_CORPUS = [
    *TEXTS,
    "is a an not entity word thing person tea city",
    "小明 住 在 北 京 上 海 是 人 。",
]


def entities(doc):
    return [(entity.text, entity.label_) for entity in doc.ents]


def save_encoder(path, kind="roberta", **sizes):
    """Save a masked language model with its tokenizer. RETURNS: The folder, as a string."""
    if kind == "roberta":
        special = {"cls": "<s>", "pad": "<pad>", "sep": "</s>", "unk": "<unk>", "mask": "<mask>"}
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            special_tokens=[*special.values()], initial_alphabet=alphabet, show_progress=False
        )
        backend.train_from_iterator([" " + text for text in _CORPUS], trainer)
    else:
        special = {name: f"[{name.upper()}]" for name in ("pad", "cls", "sep", "unk", "mask")}
        words = sorted(set(" ".join(_CORPUS).replace(".", "").split()))
        letters = sorted({*string.printable.strip(), *"".join(words)})
        pieces = dict.fromkeys([*special.values(), *words, *letters, *(f"##{c}" for c in letters)])
        backend = Tokenizer(
            models.WordPiece({p: i for i, p in enumerate(pieces)}, unk_token="[UNK]")
        )
        backend.normalizer = normalizers.BertNormalizer(lowercase=False)
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        backend.decoder = decoders.WordPiece()
    backend.post_processor = processors.BertProcessing(
        *((special[name], backend.token_to_id(special[name])) for name in ("sep", "cls"))
    )
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_max_length=512,
        **{f"{name}_token": token for name, token in special.items()},
    )
    settings = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
        "hidden_dim": 64,
        "max_position_embeddings": 514 if kind == "roberta" else 512,
        "type_vocab_size": 2 if kind == "bert" else 1,
    }
    config = transformers.AutoConfig.for_model(kind, **settings | sizes)
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config)
    with torch.no_grad():
        # A random encoder cannot learn what position means in a few steps, so let words dominate.
        model.get_input_embeddings().weight.normal_(0, 0.3)
    model.save_pretrained(path)
    tokenizer.save_pretrained(path)
    return str(path)
