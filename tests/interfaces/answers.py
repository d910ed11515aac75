"""An answer of each shape, for the interfaces to show."""

from postilla import Answer, Citation, Link
from postilla.types import Nearby

FORM = Link("expense form", "https://hr.example/forms?id=7&v=(2)")
DESK = Link("travel desk", "mailto:travel@acme.example")
TAXIS = "Taxis are refunded up to 60 euros a journey. Use the expense form."
TRAINS = "Trains are booked through the travel desk."
DEARER = "Taxis are refunded up to 80 euros a journey."
DOUBT = "I am not sure. These are the closest passages:"
WARNING = "Due documenti in vigore danno cifre diverse."
REFUSAL = "The documents do not cover this question."


def cited(number, title, section, quote, *links):
    source = f"{title.split()[0].lower()}.md"
    place = ("acme", source, 0, len(quote))
    return Citation(f"doc-{number}", source, title, section, None, quote, *place, links=links)


def answered(question, paragraphs, *citations, **details):
    text = "\n\n".join(paragraphs)
    return Answer(question, True, text, citations=citations, id="0123456789ab", **details)


TAXI = cited(1, "Travel policy", "Taxis", TAXIS, FORM)
TRAIN = cited(2, "Travel policy", "Trains", TRAINS, DESK)

SURE = answered("Are taxis refunded?", [f"{TAXIS} [doc-1]"], TAXI, key_words=("60 euros", "form"))
UNSURE = answered(
    "Is a ferry refunded?",
    [
        DOUBT,
        f"### Travel policy > Taxis\n{TAXIS} [doc-1]",
        f"### Travel policy > Trains\n{TRAINS} [doc-2]",
        "### Hotel rates\nCity | Limit\n…\nTurin | 140 euros [doc-3]",
    ],
    TAXI,
    TRAIN,
    cited(3, "Hotel rates", "", "City | Limit"),
    cited(3, "Hotel rates", "", "Turin | 140 euros"),
    outcome="unsure",
)
CONFLICT = answered(
    "Quanto è rimborsato il taxi?",
    [WARNING, "### Travel policy > Taxis", f"{TAXIS} [doc-1]", "### Sales", f"{DEARER} [doc-2]"],
    TAXI,
    cited(2, "Sales", "", DEARER),
    conflict=True,
    language="it",
)
REFUSED = Answer(
    "Do llamas hum?",
    False,
    f"{REFUSAL}\n- Travel policy (travel.md)",
    nearest=(Nearby("travel.md", "Travel policy", "travel.md"),),
    id="0123456789ab",
)
CHAT = Answer("Ciao", False, "Ciao! Chiedimi pure.", outcome="chat", language="it", id="0123456789")
SEVERAL = answered(
    "Are taxis refunded? And ferries? Do llamas hum?",
    [
        f"### Are taxis refunded?\n{TAXIS} [doc-1]",
        f"### And ferries?\n{DOUBT}",
        f"### Travel policy > Trains\n{TRAINS} [doc-2]",
        f"### Do llamas hum?\n{REFUSAL}",
    ],
    TAXI,
    TRAIN,
    outcome="unsure",
)
WRITTEN = answered("Taxis?", ["Send the expense form [doc-1]."], TAXI, mode="llm")
HASHES = answered(
    "How do I write a heading?",
    ["### Like this\nand no other way. [doc-1]"],
    cited(1, "Style", "", "### Like this\nand no other way."),
)
