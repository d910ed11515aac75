import io
import random

import pytest
from pypdf import PdfReader, PdfWriter
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import (
    BaseDocTemplate,
    Frame,
    PageBreak,
    PageTemplate,
    Paragraph,
    Table,
)

from postilla.errors import UnreadableFileError
from postilla.ingest.readers.pdf import ocr
from postilla.ingest.readers.pdf.plain import NeedsPositionsError, plain_pages
from tests.ingest.readers.pdf_support import (
    GRID,
    LEFT,
    LINES,
    RIGHT,
    STYLES,
    column,
    drawn,
    flowed,
    needs_ocr,
    scanned,
    texts,
)
from tests.ingest.readers.support import blocks, reading


@pytest.mark.parametrize("emphasis", ["badge", "<b>badge</b>"], ids=["pypdf", "pdfium"])
def test_headings_paragraphs_and_lists(emphasis):
    pdf = flowed(
        [
            Paragraph("Site Rules", STYLES["Title"]),
            Paragraph("1. Guests", STYLES["Heading2"]),
            Paragraph(LEFT.replace("badge", emphasis), STYLES["BodyText"]),
            Paragraph(RIGHT, STYLES["BodyText"]),
            Paragraph("• No pets", STYLES["BodyText"]),
            Paragraph("2.1 Bags may be searched.", STYLES["BodyText"]),
        ]
    )
    assert blocks("a.PDF", pdf) == [
        "heading1: Site Rules",
        "heading2: 1. Guests",
        f"paragraph: {LEFT}",
        f"paragraph: {RIGHT}",
        "item1: No pets",
        "item2: 2.1 Bags may be searched.",
    ]


def test_pypdf_reads_whole_lines_and_hands_over_placed_words():
    lines = drawn(column(72, 700, LEFT))
    assert " ".join(w.text for w in plain_pages(PdfReader(io.BytesIO(lines)))[0].words) == LEFT
    placed = drawn([(72, 700, "Keys"), (97, 700, "stay"), (118, 700, "here.")])
    with pytest.raises(NeedsPositionsError):
        plain_pages(PdfReader(io.BytesIO(placed)))
    assert blocks("a.pdf", placed) == ["paragraph: Keys stay here."]


@pytest.mark.parametrize("offset", [0, 6])
@pytest.mark.parametrize("across", [False, True])
def test_columns_read_downwards_however_they_are_stored(across, offset):
    lines = column(60, 700, LEFT) + column(310, 700 - offset, RIGHT)
    lines = sorted(lines, key=lambda line: -line[1]) if across else lines
    pdf = drawn([(200, 740, "Notices for Everyone on Site", 16), *lines])
    assert blocks("a.pdf", pdf)[1:] == [f"paragraph: {LEFT}", f"paragraph: {RIGHT}"]


@pytest.mark.parametrize("count", [2, 3])
def test_justified_columns_lose_no_word_and_keep_their_order(count):
    buffer = io.BytesIO()
    frames = [Frame(50 + i * 500 / count, 500, 500 / count, 250) for i in range(count)]
    style = ParagraphStyle("j", alignment=4, spaceAfter=6)
    texts = [f"Rule {n} says: {(LEFT, RIGHT)[n % 2]}" for n in range(12)]
    document = BaseDocTemplate(buffer, pageTemplates=[PageTemplate(frames=frames)])
    document.build([Paragraph(text, style) for text in texts])
    found = reading("a.pdf", buffer.getvalue()).blocks
    assert " ".join(block.text for block in found) == " ".join(texts)


def test_short_lines_under_the_columns_follow_them():
    lines = [*column(60, 700, LEFT), *column(310, 700, RIGHT)]
    under = [(60, 630, "Ask at the desk."), (60, 610, "Keep this."), (60, 590, "Thank you.")]
    assert blocks("a.pdf", drawn(lines + under))[1:3] == [
        f"paragraph: {RIGHT}",
        "paragraph: Ask at the desk.",
    ]


def test_a_bullet_drawn_as_a_shape_makes_an_item():
    def page(canvas):
        canvas.circle(64, 704, 2, fill=1)
        canvas.drawString(72, 700, "20 days of leave")

    assert blocks("a.pdf", drawn(page)) == ["item1: 20 days of leave"]


def test_running_text_goes_but_lines_that_differ_in_a_figure_stay():
    def page(n):
        return [
            (72, 810, "Staff rules, internal"),
            (72, 770, f"Article {n}", 14),
            (72, 745, f"The limit here is {n * 7} days."),
            (72, 50, f"Printed copies are not valid. Page {n} of 3"),
        ]

    found = reading("a.pdf", drawn(page(1), page(2), page(3))).blocks
    assert [(block.page, block.text) for block in found] == [
        (n, text)
        for n in (1, 2, 3)
        for text in (f"Article {n}", f"The limit here is {n * 7} days.")
    ]


def test_hyphens_and_a_paragraph_over_two_pages():
    lines = ["Claims from staff who are self-", "employed need an authori-", "sation and a coun-"]
    first = [(72, 300 - 13 * i, line) for i, line in enumerate(lines)]
    found = reading("a.pdf", drawn(first, [(72, 700, "tersignature from finance.")])).blocks
    assert [(block.page, block.text) for block in found] == [
        (1, "Claims from staff who are self-employed need an authorisation and a countersignature"),
        (2, "from finance."),
    ]


@pytest.mark.parametrize("style", [GRID, LINES, []], ids=["grid", "lines", "bare"])
@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_tables_keep_wrapped_and_empty_cells_in_place(style, align):
    rows = [
        ["Item", "Limit", "Approver"],
        ["Laptop", "900", "Head of the department that pays for it"],
        ["Chair", "", "Team lead"],
        ["Standing desk with a motor", "450", "Facilities"],
        ["Lamp", "30", ""],
    ]
    cells = [[Paragraph(cell) for cell in row] for row in rows]
    table = Table(cells, [90, 60, 110], style=[*style, ("VALIGN", (0, 0), (-1, -1), align)])
    pdf = flowed([Paragraph(LEFT), table, Paragraph("Ask first.", STYLES["BodyText"])])
    assert blocks("a.pdf", pdf) == [
        f"paragraph: {LEFT}",
        "header: Item | Limit | Approver",
        "row: Laptop | 900 | Head of the department that pays for it",
        "row: Chair | | Team lead",
        "row: Standing desk with a motor | 450 | Facilities",
        "row: Lamp | 30 |",
        "paragraph: Ask first.",
    ]


def test_terms_beside_long_definitions_are_a_table():
    rows = [["Term", "Meaning"], ["Visitor", Paragraph(LEFT)], ["Contractor", Paragraph(RIGHT)]]
    pdf = flowed([Table(rows, [90, 250], style=[("VALIGN", (0, 0), (-1, -1), "TOP")])])
    assert blocks("a.pdf", pdf)[1:] == [f"row: Visitor | {LEFT}", f"row: Contractor | {RIGHT}"]


def test_clause_numbers_set_apart_by_a_tab_are_not_a_table():
    lines = [(60, 700, "3.1"), *column(100, 700, LEFT, 80), (60, 650, "3.2")]
    pdf = drawn([*lines, *column(100, 650, RIGHT, 80)])
    assert blocks("a.pdf", pdf) == [f"item2: 3.1 {LEFT}", f"item2: 3.2 {RIGHT}"]


@pytest.mark.parametrize("dash", "-–—")
@pytest.mark.parametrize(
    "items", [(LEFT, RIGHT), ("Keys", "20 badges", "Maps", "Lockers")], ids=["long", "short"]
)
def test_dashes_set_apart_by_a_tab_are_a_list(dash, items):
    lines, y = [(60, 720, "These rules hold on every site:")], 700
    for item in items:
        own = column(85, y, item, 60)
        lines += [(60, y, dash), *own]
        y -= 13 * len(own)
    assert blocks("a.pdf", drawn(lines))[1:] == [f"item1: {item}" for item in items]


def test_a_column_of_dashes_under_a_heading_stays_in_its_table():
    rows = [("Fee", "Service"), ("-", "Parking"), ("-", "Lockers"), ("-", "Showers")]
    cells = [
        (x, 700 - 16 * n, c)
        for n, row in enumerate(rows)
        for x, c in zip((60, 95), row, strict=True)
    ]
    assert texts(drawn(cells)) == [" | ".join(row) for row in rows]


def test_merged_headings_are_combined():
    rows = [["Zone", "Hotel", ""], ["", "Low", "High"], ["North", "80", "95"], ["", "81", "99"]]
    spans = [("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0)), ("SPAN", (0, 2), (0, 3))]
    assert blocks("a.pdf", flowed([Table(rows, style=GRID + spans)])) == [
        "header: Zone | Hotel Low | Hotel High",
        "row: North | 80 | 95",
        "row: North | 81 | 99",
    ]


@pytest.mark.parametrize("style", [GRID, []], ids=["grid", "bare"])
@pytest.mark.parametrize("repeat", [0, 1])
def test_a_long_table_has_one_header(style, repeat):
    rows = [["Grade", "Days", "Note"], *([f"G{n}", str(n * 3), "paid"] for n in range(90))]
    found = reading("a.pdf", flowed([Table(rows, 90, style=style, repeatRows=repeat)])).blocks
    assert [block.text for block in found] == [" | ".join(row) for row in rows]
    assert [block.kind for block in found] == ["header"] + ["row"] * 90
    assert found[-1].page == 3


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_turned_text_reads_upright_without_its_watermark(angle):
    def page(canvas):
        canvas.translate(300, 400)
        canvas.rotate(angle)
        for x, y, line in column(-100, 0, LEFT):
            canvas.drawString(x, y, line)
        canvas.rotate(45)
        canvas.setFontSize(60)
        canvas.drawString(-100, 0, "DRAFT")

    assert blocks("a.pdf", drawn(page)) == [f"paragraph: {LEFT}"]


def test_the_outline_names_headings_that_look_like_text():
    writer = PdfWriter(io.BytesIO(drawn([(72, 700, "Guests"), *column(72, 670, LEFT)])))
    writer.add_outline_item(title="Guests", page_number=0)
    writer.add_metadata({"/Title": "Site Rules"})
    writer.write(buffer := io.BytesIO())
    assert blocks("a.pdf", buffer.getvalue())[0] == "heading1: Guests"
    assert reading("a.pdf", buffer.getvalue()).title == "Site Rules"


def test_filled_form_fields_are_read():
    def page(canvas):
        canvas.drawString(72, 700, "Approver:")
        canvas.acroForm.textfield(value="Payroll", x=130, y=695, height=18)

    assert "Payroll" in " ".join(blocks("a.pdf", drawn(page)))


def test_only_a_password_to_open_stops_the_reading():
    page = [(72, 700, "Open to all.")]
    owner_only = drawn(page, encrypt=StandardEncryption("", "owner", canCopy=0))
    assert blocks("a.pdf", owner_only) == ["paragraph: Open to all."]
    with pytest.raises(UnreadableFileError, match="password"):
        reading("a.pdf", drawn(page, encrypt="secret"))


@pytest.mark.parametrize("share", [0.01, 0.5, 0.7])
def test_a_truncated_file_is_refused(share):
    pdf = drawn(*[column(72, 700, LEFT)] * 4)
    with pytest.raises(UnreadableFileError, match="PDF is damaged"):
        reading("a.pdf", pdf[: int(len(pdf) * share)])


def test_a_blank_page_has_no_blocks_and_too_many_pages_are_refused():
    assert blocks("a.pdf", drawn([])) == []
    with pytest.raises(UnreadableFileError, match="3 pages, over the limit of 2"):
        reading("a.pdf", drawn([], [], []), max_pages=2)


def test_without_ocr_scans_are_reported(monkeypatch):
    monkeypatch.setattr(ocr, "is_available", lambda: False)
    text = column(72, 700, LEFT)
    scan = scanned(drawn(text))
    with pytest.raises(UnreadableFileError, match=r"scan.*postilla\[ocr\]"):
        reading("a.pdf", drawn(scan))
    assert "not read: 2." in reading("a.pdf", drawn(text, scan)).warnings[0]


@needs_ocr
@pytest.mark.parametrize("angle", [1.5, 90, 180])
def test_scans_are_read_with_their_accents_however_they_were_fed(angle):
    text = (
        "La società verserà l'indennità ogni lunedì, purché la richiesta sia già arrivata e non "
        "superi più di 120 euro per ciascuna trasferta."
    )
    pdf = drawn(scanned(drawn(column(72, 700, text)), angle))
    assert blocks("a.pdf", pdf) == [f"paragraph: {text}"]


@pytest.mark.parametrize("seed", range(20))
def test_no_layout_loses_a_word(seed):
    pick = random.Random(seed)
    words = []

    def page(canvas):
        for y in range(700, 300, -pick.choice([7, 12, 14, 25])):
            for x in pick.sample([50, 150, 260, 370, 480], pick.randint(0, 5)):
                line = [f"{pick.choice('wW')}{len(words) + i}x" for i in range(pick.randint(1, 4))]
                words.extend(line)
                canvas.setFontSize(pick.choice([6, 6, 6, 6.5]))
                canvas.drawString(x, y + pick.choice([0, 0, 0, 3]), " ".join(line))
            if pick.random() < seed % 3 / 5:
                canvas.line(pick.choice([45, 145]), y - 2, pick.choice([365, 590]), y - 2)
        for x in pick.sample([45, 145, 255, 365, 590], seed % 5):
            canvas.line(x, pick.choice([300, 500]), x, 710)

    found = " ".join(blocks("a.pdf", drawn(page, page))).split()
    assert set(words) <= set(found)


@pytest.mark.parametrize(
    ("start", "end", "word"),
    [("customer", "facing", "customer-facing"), ("manage", "ment", "management")],
)
def test_a_dictionary_tells_a_compound_from_a_broken_word(start, end, word):
    lines = [(72, 700, f"This rule holds for every role that is {start}-"), (72, 687, f"{end}.")]
    assert texts(drawn(lines)) == [f"This rule holds for every role that is {word}."]


@pytest.mark.parametrize(("x", "step"), [(40, 1), (40, 5), (540, 1), (540, 5)])
def test_line_numbers_are_not_text(x, step):
    text = " ".join([LEFT, RIGHT] * 3)
    lines = column(72, 700, text, 80)
    numbers = [(x, y, str(n)) for n, (_, y, _) in enumerate(lines, 1) if n % step == 0]
    assert texts(drawn(lines + numbers)) == [text]


def test_line_numbers_printed_with_their_lines_are_not_text():
    lines = column(72, 700, f"{LEFT} {RIGHT}", 70)
    numbered = [(x, y, f"{n}  {line}") for n, (x, y, line) in enumerate(lines, 1)]
    assert texts(drawn(numbered)) == [f"{LEFT} {RIGHT}"]


@pytest.mark.parametrize("header", [[], [["Completed years of service", "Leave"]]])
@pytest.mark.parametrize("value", ["{} days", "an extra {} days of paid leave in every year"])
def test_a_column_that_counts_rows_stays(header, value):
    rows = header + [[str(n), value.format(20 + n)] for n in range(1, 8)]
    found = texts(flowed([Table(rows, [150, 250])]))
    assert [text.replace(" |", "") for text in found] == [" ".join(row) for row in rows]


def cells(x, y, rows, width=90):
    return [
        (x + width * j, y - 14 * i, cell)
        for i, row in enumerate(rows)
        for j, cell in enumerate(row)
    ]


@pytest.mark.parametrize("drop", [0, 4, 7])
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Insurer:,Harbour Broker:,Lantern Desk:,East", "Excess:,75 Month:,May Days:,45"),
        ("Grade,Days Junior,20 Senior,25", "Grade,Days Lead,28 Head,30"),
        ("Grade,Days Junior,20 Senior,25", "City,Limit Rome,95 Oslo,140 Bern,150"),
    ],
    ids=["labels", "repeated", "unlike"],
)
def test_tables_side_by_side_are_read_one_after_the_other(left, right, drop):
    left, right = ([row.split(",") for row in side.split()] for side in (left, right))
    pdf = drawn(cells(60, 700, left) + cells(330, 700 - drop, right))
    assert texts(pdf) == [" | ".join(row) for row in left + right]


def test_bordered_tables_side_by_side_keep_their_captions():
    tables = [Table([["City", "Limit"], ["Rome", limit]], 70, style=GRID) for limit in ("80", "95")]
    assert texts(flowed([Table([["Until 2026", "From 2027"], tables], 200)])) == [
        *("Until 2026", "City | Limit", "Rome | 80"),
        *("From 2027", "City | Limit", "Rome | 95"),
    ]


@pytest.mark.parametrize(
    "table",
    [
        "Role,Days,Office,Budget;Senior manager,20,Rome,900;Lead,25,Oslo,950;Head,30,Bern,990",
        ",Low,High,Low,High;Rome,80,95,85,99;Oslo,90,140,95,150",
    ],
)
def test_one_table_whose_halves_look_alike_is_not_split(table):
    rows = [row.split(",") for row in table.split(";")]
    assert texts(drawn(cells(60, 700, rows, 110))) == [" | ".join(row).strip() for row in rows]


@pytest.mark.parametrize("walls", [(1, 1), (1, 2)], ids=["one wall", "all walls"])
def test_a_boxed_table_needs_no_rules_between_its_rows(walls):
    rows = [["Job", "Hours", "Cost"], ["Puncture", "1", "9"], ["Drive train", "", ""]]
    rows += [["Chain", "3", "27"], ["Wheel", "5", "55"], ["Total", "9", "91"]]
    style = [
        ("BOX", (0, 0), (-1, -1), 0.5, "black"),
        ("LINEBEFORE", (walls[0], 0), (walls[1], -1), 0.5, "black"),
        *(("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (0, 4)),
    ]
    found = texts(flowed([Table(rows, [150, 60, 60], style=style)]))
    assert found == [" ".join(" | ".join(row).split()) for row in rows]


def test_a_header_row_without_borders_stays_with_its_table():
    rows = [["Role", "Notice"], ["Clerk", "One week"], ["Manager", "One month"]]
    style = [("BACKGROUND", (0, 0), (-1, 0), "silver"), ("GRID", (0, 1), (-1, -1), 0.5, "black")]
    assert blocks("a.pdf", flowed([Table(rows, 90, style=style)]))[0] == "header: Role | Notice"


def test_blocks_of_labelled_lines_that_are_not_level_stay_apart():
    left, right = (
        ["Owner: HR", "Approved by: Board", "Review: May"],
        ["Version: 3", "Status: Final"],
    )
    pdf = drawn(cells(60, 700, [[t] for t in left]) + cells(330, 694, [[t] for t in right]))
    assert " ".join(texts(pdf)) == " ".join(left + right)


def test_clauses_numbered_with_a_leading_point_are_sentences():
    lines = [(90, 700, ".1"), *column(125, 700, LEFT, 80), (90, 650, ".2")]
    assert texts(drawn([*lines, *column(125, 650, RIGHT, 80)])) == [f".1 {LEFT}", f".2 {RIGHT}"]


@pytest.mark.parametrize("unit", ["", " euros a night"])
def test_a_label_that_stands_for_two_lines_is_repeated(unit):
    stacked = ["Rome", "Low\nHigh", f"80{unit}\n95{unit}"]
    rows = [["City", "Season", "Limit"], stacked, ["Oslo", "All", "140"]]
    table = Table(rows, 90, style=[*GRID, ("VALIGN", (0, 0), (-1, -1), "MIDDLE")])
    assert texts(flowed([table]))[1:3] == [f"Rome | Low | 80{unit}", f"Rome | High | 95{unit}"]


def two_pages(first, second, style):
    def table(rows):
        content = [[Paragraph(cell) for cell in row] for row in rows]
        return Table(content, [110, 70, 160], style=[*style, ("VALIGN", (0, 0), (-1, -1), "TOP")])

    return texts(flowed([table(first), PageBreak(), table(second)]))


HEADER = ["Record", "Period", "Handling"]
RECORDS = [HEADER, ["Invoices", "2 years", "Shredded"], ["Leases", "6 years", "Pulped"]]
CUT = ["Exposure files", "40 years", "Kept in the sealed strongroom with the forms and letters of"]


@pytest.mark.parametrize(("style", "after"), [(GRID, 0), (GRID, 2), (LINES, 2)])
@pytest.mark.parametrize("header", [[], [HEADER]], ids=["bare", "header"])
@pytest.mark.parametrize("rest", ["the physician", "Dr Rossi"])
def test_a_row_cut_by_a_page_break_is_whole(style, header, after, rest):
    later = [["Rotas", "1 year", "Deleted"], ["Logs", "3 years", "Deleted"]][:after]
    found = two_pages([*RECORDS, CUT], [*header, ["", "", rest], *later], style)
    assert found[3:] == [f"{' | '.join(CUT)} {rest}", *(" | ".join(row) for row in later)]


def test_the_end_of_a_cell_alone_on_its_page_goes_back_to_its_row():
    found = two_pages([*RECORDS, CUT], [["", "", "the physician"]], [])
    assert found[3:] == [f"{' | '.join(CUT)} the physician"]


@pytest.mark.parametrize("row", [["Rotas", "", "Deleted"], ["", "9 years", "Burnt"]])
def test_a_new_row_with_an_empty_cell_is_not_the_rest_of_another(row):
    assert two_pages([*RECORDS, CUT], [row, RECORDS[1]], GRID)[3] == " | ".join(CUT)
