"""What Postilla says in its own voice, in the language of the question."""

from postilla.types import Answer, Notice

_PHRASES = {
    "refusal": {
        "en": "The documents do not cover this question.",
        "it": "I documenti non rispondono a questa domanda.",
    },
    "question": {"en": "Question {}", "it": "Domanda {}"},
    "noted": {"en": "Noted.", "it": "Ne ho preso nota."},
    "waiting": {
        "en": "I will not use this until you confirm it.",
        "it": "Non lo userò finché non lo confermi.",
    },
    "not_kept": {
        "en": "That sounds temporary, so I have not remembered it. What would you like to know?",
        "it": "Sembra una cosa temporanea, quindi non la memorizzo. Che cosa vuoi sapere?",
    },
    "secret_not_kept": {"en": "I have not kept the secret.", "it": "Non ho conservato il segreto."},
    "forgotten": {"en": "I have forgotten it.", "it": "L'ho dimenticato."},
    "which_to_forget": {
        "en": "I have not erased anything yet. Choose what I should forget.",
        "it": "Non ho ancora cancellato nulla. Scegli che cosa devo dimenticare.",
    },
    "nothing_forgotten": {
        "en": "I do not remember that about you.",
        "it": "Non ricordo nulla del genere su di te.",
    },
    "nearest": {"en": "The nearest are:", "it": "I più vicini sono:"},
    "greeting": {
        "en": "Hello. Ask me about the policies, and I will show you what they say.",
        "it": "Ciao. Chiedimi dei regolamenti e ti mostrerò che cosa dicono.",
    },
    "thanks": {
        "en": "Glad to help. Ask again whenever you like.",
        "it": "Di nulla. Chiedi pure quando vuoi.",
    },
    "farewell": {"en": "Goodbye.", "it": "A presto."},
    "conflict": {
        "en": "Two documents in force give different figures. Check which applies to you.",
        "it": "Due documenti in vigore danno cifre diverse. Verifica quale vale per te.",
    },
    "cut_short": {
        "en": "The quote was cut at “…”: the source has more rows, items or conditions.",
        "it": "La citazione è tagliata a «…»: la fonte ha altre righe, voci o condizioni.",
    },
    "unsure": {
        "en": "I am not sure. These passages come closest, and may not answer you.",
        "it": "Non ne ho la certezza. Ecco i passaggi più vicini: potrebbero non rispondere.",
    },
    "taught": {
        "en": "Reviewed: an administrator chose this source for the question.",
        "it": "Verificata: un amministratore ha scelto questa fonte per la domanda.",
    },
    "contact": {"en": "Whom to ask: {}", "it": "A chi chiedere: {}"},
    "unmentioned": {"en": "They do not mention {}.", "it": "Non nominano {}."},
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
    "pictures_not_read": {
        "en": "Pictures and attachments are not read: this answers your text alone.",
        "it": "Immagini e allegati non vengono letti: la risposta riguarda solo il testo.",
    },
    "model_unsure": {
        "en": "I am not sure that these sources answer your question. Read the quotes.",
        "it": "Non ho la certezza che queste fonti rispondano alla domanda. Leggi le citazioni.",
    },
    "sources_cut": {
        "en": "{} is too long to read whole, so this answer may leave part of it out.",
        "it": "{} è troppo lungo per essere letto tutto: la risposta può ometterne una parte.",
    },
    "context_cut": {
        "en": "The language model's context window held only some sources.",
        "it": "La finestra di contesto del modello linguistico conteneva solo alcune fonti.",
    },
    "reply_cut": {
        "en": "The language model's reply was too long, and its end is missing.",
        "it": "La risposta del modello linguistico era troppo lunga: manca la fine.",
    },
    "weaker_check": {
        "en": "Sentences were checked by similarity, which is weaker than entailment.",
        "it": "Le frasi sono state verificate per somiglianza, che è un controllo più debole.",
    },
    "too_large": {
        "en": "The documents do not fit context_tokens, so only the best passages were sent.",
        "it": "I documenti superano context_tokens: sono stati inviati solo i passaggi migliori.",
    },
}


def phrase(name: str, language: str, *values: str) -> str:
    """The phrase as a Notice, whose code is `name` and whose `subject` is the first value."""
    text = _PHRASES[name].get(language, _PHRASES[name]["en"]).format(*values)
    return Notice(text, name, subject=values[0]) if values else Notice(text, name)


def remarks(answer: Answer) -> list[str]:
    """Lines that say that the answer was taught and whom to ask, for text-only interfaces."""
    reviewed = [phrase("taught", answer.language)] * answer.taught
    return reviewed + (
        [phrase("contact", answer.language, answer.contact)] if answer.contact else []
    )
