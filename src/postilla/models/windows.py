"""Cuts a text that passes a model's token limit into pieces, so that none of it is ignored."""

import math

from tokenizers import Encoding, Tokenizer


def windows(tokenizer: Tokenizer, text: str, room: int) -> list[Encoding]:
    """Pieces of even length, each of at most `room` tokens, without special tokens."""
    tokens = tokenizer.encode(text, add_special_tokens=False)
    if len(tokens) <= room:
        return [tokens]
    tokens.truncate(math.ceil(len(tokens) / math.ceil(len(tokens) / room)))
    bounds = [
        (piece.offsets[0][0], piece.offsets[-1][1]) for piece in [tokens, *tokens.overflowing]
    ]
    # Each piece is encoded again, or it would carry all the others along as its overflow.
    pieces = [tokenizer.encode(text[start:end], add_special_tokens=False) for start, end in bounds]
    for piece in pieces:
        piece.truncate(room)  # a word cut in two may come back a token longer
    return pieces
