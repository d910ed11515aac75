// One finished answer: its text, its doubts, its sources and the vote.
import { path, request } from "./api.js";
import { dotted, h, icon, iconButton, toast } from "./dom.js";
import { distinct, linkLine, linkList } from "./links.js";
import { outline, withoutHashes } from "./outline.js";
import { anchorsOf, escaped, labelsIn, prose, sentenceRanges, unescaped } from "./prose.js";
import { openSource } from "./source.js";
import { day, t } from "./words.js";

const FLAGS = { unsure: "doubt", conflict: "warning" };

export function answerView(answer, vote) {
  const notices = answer.notices.map((notice) => h("p.note.small", {}, notice));
  if (answer.outcome === "chat") return [h("p.chat", { lang: answer.language }, answer.answer), notices];
  const doubts = answer.claims.filter((claim) => !claim.supported);
  const used = answer.memories.map((fact) => fact.content);
  const shown = new Set(); // the links that found their words in the text
  const words = (body) => text(answer, body, doubts, shown);
  return [
    answer.outcome === "refused" ? refusal(answer, answer.answer) : outline(answer).map((part) => partView(answer, part, words)),
    doubts.length > 0 && h("div.note.bad", {},
      h("strong", {}, t("unsupported")),
      h("ul", {}, doubts.map((claim) => h("li", {}, dotted(claim.text, claim.reason))))),
    answer.answered && citations(answer, shown),
    used.length > 0 && h("p.soft.small", {}, t("usedMemory", dotted(...used))),
    notices,
    verdict(answer, vote),
  ];
}

function partView(answer, { question, remark, passages, flags }, words) {
  const lang = answer.language;
  const asked = question && h("h3.asked", { lang }, unescaped(question));
  if (!passages.length) return [asked, refusal(answer, remark)];
  const cards = passages.map(({ heading, body }) =>
    h(flags.length ? "section.passage.card.stack" : "div.passage.stack", {},
      heading && h(question ? "h4.place" : "h3.place", {}, unescaped(heading)),
      words(body)));
  if (!flags.length) return [asked, remark && words(remark), cards];
  const label = dotted(...flags.map((flag) => t(flag)));
  return [asked, h(`div.framed.stack.${flags.join(".")}`, { role: "group", "aria-label": label },
    h("strong.flag", {}, icon(FLAGS[flags.at(-1)]), label),
    remark && h("p.remark", { lang }, unescaped(remark)),
    cards)];
}

function text(answer, body, doubts, shown) {
  const marker = (label, offset) => {
    const quotes = answer.citations.filter((citation) => citation.label === label);
    if (!quotes.length) return null;
    const onclick = (event) => {
      const first = quoteBefore(body.slice(0, offset), quotes);
      return openSource(first.document, [first, ...sameDocument(answer, first)], event.currentTarget);
    };
    return h("button.marker", { onclick, title: quotes[0].title }, `[${label}]`);
  };
  // A language model's words are its own, so they lead nowhere.
  const labels = answer.mode === "llm" ? [] : labelsIn(body);
  const anchors = answer.citations.filter((one) => labels.includes(one.label)).flatMap((one) => anchorsOf(body, one));
  for (const { link } of anchors) shown.add(link);
  const doubted = doubts.map((claim) => claim.text);
  const element = prose(body, { keyWords: answer.key_words, doubted, anchors, headings: false, marker });
  element.lang = answer.language;
  return element;
}

/** A label may have several quotes; a marker stands for the one that it follows. */
function quoteBefore(before, quotes) {
  const end = (citation) => sentenceRanges(before, escaped(citation.quote))[0]?.[1] ?? -1;
  return quotes.reduce((best, other) => (end(other) > end(best) ? other : best));
}

function sameDocument(answer, citation) {
  return answer.citations.filter((other) => other !== citation && other.document === citation.document);
}

function citations(answer, shown) {
  return h("div.stack.citations", {}, [...Map.groupBy(answer.citations, (one) => one.label)].map(([label, quotes]) => {
    const [first] = quotes;
    const places = new Set(quotes.flatMap((one) => [one.section, one.page && t("page", one.page)]));
    const onclick = (event) => openSource(first.document, quotes, event.currentTarget);
    const button = h("button.cited", { onclick },
      h("span.marker", {}, `[${label}]`),
      h("span.grow", {}, h("b", {}, first.title), h("span.soft.small", {}, dotted(...places) || first.source)),
      first.effective && h("span.badge", {}, t("effective", day(first.effective))));
    return [button, linkList(quotes.flatMap((one) => one.links).filter((link) => !shown.has(link)))];
  }));
}

function refusal(answer, body) {
  const words = prose(body);
  words.lang = answer.language;
  // The text lists the nearest documents, in the same order.
  const items = words.querySelectorAll("li");
  answer.nearest.forEach((near, index) => {
    const onclick = (event) => openSource(near.document, [], event.currentTarget);
    items[index]?.replaceChildren(h("button.link", { onclick, title: near.source }, near.title));
  });
  return h("div.note.warn.refusal.stack", {}, h("strong", {}, t("refused")), words);
}

function verdict(answer, vote) {
  const buttons = ["up", "down"].map((name) =>
    iconButton(name, t(name), async () => {
      const wanted = vote === name ? null : name;
      await request("PUT", path`answers/${answer.id}/vote`, { json: { vote: wanted } });
      vote = wanted;
      showVote();
    }, { "data-vote": name }));
  const showVote = () => {
    for (const button of buttons) button.setAttribute("aria-pressed", button.dataset.vote === vote);
  };
  showVote();
  const copy = async () => {
    await navigator.clipboard.writeText(copyOf(answer));
    toast(t("copied"));
  };
  return h("div.row.verdict", {},
    h("span.soft.small", {}, answer.answered && t(answer.mode === "llm" ? "written" : "quoted")),
    answer.answered && navigator.clipboard && iconButton("copy", t("copy"), copy),
    answer.id && buttons);
}

function copyOf(answer) {
  const warnings = answer.claims.filter((claim) => !claim.supported).map((claim) => `${t("unsupported")}: ${claim.text}`);
  const places = Map.groupBy(answer.citations, (one) => `[${one.label}] ${dotted(one.title, one.section)}`);
  const sources = [...places].flatMap(([place, quotes]) =>
    [place, ...distinct(quotes.flatMap((one) => one.links)).map((link) => `  ${linkLine(link)}`)]);
  return [withoutHashes(answer), "", ...warnings, ...sources].join("\n");
}
