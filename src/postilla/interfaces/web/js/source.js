// The document beside the answer, as text or as the picture of a page.
import { download, get, path, request } from "./api.js";
import { fill, h, iconButton } from "./dom.js";
import { linked } from "./links.js";
import { covered, laidOut } from "./prose.js";
import { day, t } from "./words.js";

const MAX_QUOTES = 30;
let open = null;

export function closeSource() {
  if (!open) return;
  const { panel, opener, loading } = open;
  open = null;
  loading.abort();
  panel.remove();
  opener.removeAttribute("aria-current");
  opener.focus();
}

/** The view starts at the first of the citations. */
export async function openSource(id, citations, opener) {
  closeSource();
  const head = h("header.stack");
  const leaf = h("div.leaf", { tabindex: 0 }, h("p.waiting", {}, t("loading")));
  const panel = h("aside.source", { "aria-label": t("source"), tabindex: -1 }, head, leaf);
  const loading = new AbortController();
  const close = iconButton("close", t("close"), closeSource);
  open = { panel, opener, loading };
  opener.setAttribute("aria-current", "true");
  fill(head, h("div.row", {}, h("h2.grow", {}, citations[0]?.title ?? t("source")), close));
  document.querySelector(".shell").append(panel);
  panel.focus();

  let read;
  try {
    read = await get(path`documents/${id}`, loading.signal);
  } catch (error) {
    fill(leaf, h("p.note.bad", {}, error.message));
    return;
  }
  const { title, source, effective, expires } = read.document;
  const { quotes, lost } = placed(read, citations);
  const tools = h("div.row.tools");
  const save = () => download(path`documents/${id}/file`, source.split("/").pop());
  fill(head,
    h("div.row", {}, h("h2.grow", {}, title), iconButton("download", t("download"), save), close),
    h("div.row.soft.small", {}, source,
      effective && h("span.badge", {}, t("effective", day(effective))),
      expires && h("span.badge.warn", {}, t("expires", day(expires)))),
    lost.map((citation) => h("p.note.warn.small", {}, t("changed", citation.quote))));

  const showText = () => {
    fill(leaf, textView(read, quotes));
    const first = leaf.querySelector("mark[data-first]");
    leaf.scrollTop += first ? first.getBoundingClientRect().top - innerHeight * 0.4 : -leaf.scrollTop;
  };
  if (!source.toLowerCase().endsWith(".pdf")) return showText();
  head.append(tools);
  await pdfView({ read, quotes, tools, leaf, showText, signal: loading.signal });
}

/** The server counts code points, and JavaScript UTF-16 units. A document may also have changed. */
function placed(read, citations) {
  const units = [0];
  for (const point of read.text) units.push(units.at(-1) + point.length);
  const inUnits = (range) => ({ ...range, start: units[range.start], end: units[range.end] });
  read.blocks = read.spans.map(inUnits);
  read.anchors = read.spans.flatMap((span) => span.anchors.map(inUnits));
  const [quotes, lost] = [[], []];
  for (const citation of citations) {
    const { quote } = citation;
    const stated = units[citation.start] ?? 0;
    const start = read.text.startsWith(quote, stated) ? stated : read.text.indexOf(quote);
    const end = start + quote.length;
    if (start < 0) lost.push(citation);
    else {
      const pages = read.blocks.filter((b) => b.end > start && b.start < end).map((b) => b.page);
      quotes.push({ quote, start, end, pages, offsets: `${units.indexOf(start)}-${units.indexOf(end)}` });
    }
  }
  return { quotes, lost };
}

function textView({ text, blocks, anchors, document }, quotes) {
  const marked = covered(text, quotes.map((quote) => [quote.start, quote.end]));
  const inline = (start, end) => {
    const nodes = [];
    for (let at = start; at < end; ) {
      const from = at;
      while (at < end && marked[at] === marked[from]) at += 1;
      const isFirst = marked[from] === 1 && at > quotes[0].start && from < quotes[0].end;
      const run = text.slice(from, at);
      nodes.push(marked[from] ? h("mark", { "data-first": isFirst }, run) : run);
    }
    return nodes;
  };
  const element = laidOut(blocks, (start, end) => text.slice(start, end), linked(anchors, inline));
  element.lang = document.language;
  return element;
}

async function pdfView({ read, quotes, tools, leaf, showText, signal }) {
  const last = read.blocks.at(-1).page;
  let page = quotes[0]?.pages[0] ?? 1;
  let turn = 0; // a slow page must not replace one that was asked for later

  const place = h("span.small");
  const previous = iconButton("previous", t("previous"), () => showPage(page - 1));
  const next = iconButton("next", t("next"), () => showPage(page + 1));
  const zoom = iconButton("zoom", t("zoom"), () => {
    const middle = (leaf.scrollTop + leaf.clientHeight / 2) / leaf.scrollHeight;
    leaf.querySelector("img")?.classList.toggle("large");
    leaf.scrollTop = middle * leaf.scrollHeight - leaf.clientHeight / 2;
  });
  const paging = h("span.row", {}, previous, place, next, zoom);
  const asPicture = h("button", { onclick: () => showPage(page) }, t("asPicture"));
  const asText = h("button", { onclick: () => choose(asText) && showText() }, t("asText"));
  const remark = h("p.note.warn.small", { hidden: true });
  fill(tools, asPicture, asText, paging).after(remark);

  function choose(chosen) {
    for (const button of [asPicture, asText]) button.setAttribute("aria-pressed", button === chosen);
    paging.hidden = chosen === asText;
    remark.hidden = true;
    return ++turn;
  }

  function say(words) {
    fill(remark, words).hidden = false;
  }

  async function showPage(wanted) {
    const mine = choose(asPicture);
    page = wanted;
    place.textContent = t("pageOf", page, last);
    [previous.disabled, next.disabled] = [page <= 1, page >= last];
    const here = quotes.filter((quote) => quote.pages.includes(page)).slice(0, MAX_QUOTES);
    const query = new URLSearchParams(here.map((quote) => ["quote", quote.offsets]));
    try {
      const url = `${path`documents/${read.document.id}/pages/${page}`}?${query}`;
      const response = await request("GET", url, { signal });
      const image = h("img", { alt: t("page", page), src: URL.createObjectURL(await response.blob()) });
      await image.decode().finally(() => URL.revokeObjectURL(image.src));
      if (mine !== turn) return;
      fill(leaf, image);
      const height = response.headers.get("X-Highlight");
      const top = Number(height) * image.height;
      leaf.scrollTop = top > leaf.clientHeight * 0.6 ? top - leaf.clientHeight / 3 : 0;
      if (here.length && height === null) say(t("unmarked", here[0].quote));
    } catch {
      if (mine !== turn) return;
      choose(asText);
      say(t("noPicture"));
      showText();
    }
  }

  await showPage(page);
}
