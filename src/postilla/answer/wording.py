"""What Postilla says in its own voice, in the language of the question."""

_PHRASES = {
    "refusal": {
        "en": "The documents do not cover this question.",
        "it": "I documenti non rispondono a questa domanda.",
    },
    "noted": {"en": "Noted.", "it": "Ne ho preso nota."},
    "nearest": {"en": "The nearest are:", "it": "I più vicini sono:"},
    "scenario": {
        "en": "If the details of your case do not matter, try the question without them.",
        "it": "Se i dettagli del tuo caso non contano, prova la domanda senza di essi.",
    },
    "conflict": {
        "en": "Two documents in force give different figures. Check which applies to you.",
        "it": "Due documenti in vigore danno cifre diverse. Verifica quale vale per te.",
    },
    "cut_short": {
        "en": "The source has more items or conditions than fit here. Read them there.",
        "it": "La fonte ha altre voci o condizioni che qui non trovano posto. Leggile lì.",
    },
    "doubt": {
        "en": "This is the closest passage, but it may not answer the question.",
        "it": "Questo è il passaggio più vicino, ma potrebbe non rispondere alla domanda.",
    },
    "unmentioned": {"en": "It does not mention {}.", "it": "Non nomina {}."},
    "stale": {
        "en": "The current {} could not be read, so this is from its last good version.",
        "it": "L'attuale {} non è leggibile: questo viene dalla sua ultima versione valida.",
    },
    "undated": {
        "en": "A date in {} could not be read, so it may not be in force.",
        "it": "Una data in {} non è leggibile: potrebbe non essere in vigore.",
    },
    "nothing_searched": {
        "en": "No document in force matches the filters, tenant and groups. Check those.",
        "it": "Nessun documento in vigore corrisponde a filtri, tenant e gruppi. Controllali.",
    },
    "too_large": {
        "en": "The documents do not fit context_tokens, so only the best passages were sent.",
        "it": "I documenti superano context_tokens: sono stati inviati solo i passaggi migliori.",
    },
}


def phrase(name: str, language: str, *values: str) -> str:
    return _PHRASES[name].get(language, _PHRASES[name]["en"]).format(*values)
