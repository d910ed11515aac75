// Lays out an answer's plain text: paragraphs, lists, tables, links, markers and emphasis.
import { h } from "./dom.js";
import { linked } from "./links.js";

const MARKER = /(?<!\\)\[(doc-\d+)(?:,[^\]\n]*)?\]/g;
const ESCAPE = /\\(?=\[\s*doc\s*-\s*\d)/gi;
const LETTER = /[\p{L}\p{N}]/u;
const CELL_GAP = " | ";
const CUT = /^…( \[doc-\d+\])?$/;
export const HEADING = "### ";

export const labelsIn = (text) => [...text.matchAll(MARKER)].map((found) => found[1]);
/** An answer writes a document's own [doc-2] with a backslash. */
export const escaped = (text) => text.replace(/\[(?=\s*doc\s*-\s*\d)/gi, "\\[");
export const unescaped = (text) => text.replace(ESCAPE, "");

/**
 * `marker(label, offset)` gives the element for a citation marker, or nothing to leave it be.
 * `headings` is false for a text whose headings were taken out, where such a line is a document's.
 */
export function prose(text, { keyWords = [], doubted = [], anchors = [], headings = true, marker = () => null } = {}) {
  const markers = new Map([...text.matchAll(MARKER)].map((found) => [found.index, found]));
  const escapes = new Set([...text.matchAll(ESCAPE)].map((found) => found.index));
  const strong = covered(text, keyWords.flatMap((words) => wordRanges(text, words)));
  const doubt = covered(text, doubted.flatMap((sentence) => sentenceRanges(text, sentence)));

  function inline(start, end) {
    const nodes = [];
    for (let at = start; at < end; ) {
      const element = markers.has(at) && marker(markers.get(at)[1], at);
      if (element || escapes.has(at)) {
        nodes.push(element);
        at += element ? markers.get(at)[0].length : 1;
        continue;
      }
      const from = at;
      const alike = () => strong[at] === strong[from] && doubt[at] === doubt[from];
      do at += 1;
      while (at < end && alike() && !markers.has(at) && !escapes.has(at));
      const run = strong[from] ? h("strong", {}, text.slice(from, at)) : text.slice(from, at);
      nodes.push(doubt[from] ? h("span.unsupported", {}, run) : run);
    }
    return nodes;
  }

  return laidOut(blocksOf(text, headings), (from, to) => text.slice(from, to), linked(anchors, inline));
}

function blocksOf(text, headings) {
  const blocks = [];
  const lines = text.split("\n");
  let start = 0;
  lines.forEach((line, index) => {
    const end = start + line.length;
    // A table goes on after a cut.
    const isRow = (step) => lines[index + (CUT.test(lines[index + step]) ? 2 * step : step)]?.includes(CELL_GAP);
    if (CUT.test(line)) blocks.push({ kind: "cut", start, end });
    else if (headings && line.startsWith(HEADING)) blocks.push({ kind: "heading", start: start + HEADING.length, end });
    else if (line.startsWith("- ")) blocks.push({ kind: "item", start: start + 2, end });
    else if (isRow(0) && (isRow(-1) || isRow(1))) blocks.push({ kind: isRow(-1) ? "row" : "header", start, end });
    else if (line.trim()) blocks.push({ kind: "paragraph", start, end });
    start = end + 1;
  });
  return blocks;
}

/** Blocks with a kind and offsets, as elements. Documents and answers share it. */
export function laidOut(blocks, slice, inline) {
  const root = h("div.prose");
  let list, table;
  for (const { kind, start, end, level } of blocks) {
    if (kind !== "item") list = null;
    if (kind !== "row" && kind !== "cut") table = null;
    if (kind === "cut" && table) {
      table.append(h("tr", {}, h("td.soft", { colspan: table.rows[0].cells.length }, inline(start, end))));
    } else if (kind === "item") {
      list ??= root.appendChild(h("ul"));
      list.append(h("li", {}, inline(slice(start, start + 2) === "- " ? start + 2 : start, end)));
    } else if (kind === "header" || kind === "row") {
      table ??= root.appendChild(h("div.wide", { tabindex: 0 })).appendChild(h("table"));
      let from = start;
      const cells = slice(start, end).split(CELL_GAP).map((cell) => {
        const content = inline(from, from + cell.length);
        from += cell.length + CELL_GAP.length;
        return h(kind === "header" ? "th" : "td", {}, content);
      });
      table.append(h("tr", {}, cells));
    } else {
      const tag = { heading: level > 2 ? "h4" : "h3", code: "pre", cut: "p.soft" }[kind] ?? "p";
      root.append(h(tag, {}, inline(start, end)));
    }
  }
  return root;
}

export function covered(text, ranges) {
  const flags = new Uint8Array(text.length);
  for (const [start, end] of ranges) flags.fill(1, start, end);
  return flags;
}

function wordRanges(text, words) {
  const literal = words.replace(/[.*+?^${}()|[\]\\/]/g, "\\$&");
  // Never a part of a word, or of a number such as 75,000.
  const whole = new RegExp(`(?<![\\p{L}\\p{N}]|\\d[.,](?=\\d))${literal}(?![\\p{L}\\p{N}]|(?<=\\d)[.,]\\d)`, "giu");
  return [...text.matchAll(whole)].map((found) => [found.index, found.index + found[0].length]);
}

/** Where a quote's links are in a text that shows the quote. A link has its words, but no offset. */
export function anchorsOf(text, { quote, links }) {
  const shown = escaped(quote);
  const [range] = links.length ? sentenceRanges(text, shown) : [];
  if (!range) return [];
  // The range runs from the first letter to the last, and a link may begin or end outside them.
  const first = shown.search(LETTER);
  const last = shown.split("").findLastIndex((unit) => LETTER.test(unit));
  let from = Math.max(range[0] - first, 0);
  const to = range[1] + shown.length - last - 1;
  return links.flatMap((link) => {
    const words = escaped(link.text);
    const whole = wordRanges(text, words).find(([at, end]) => at >= from && end <= to && text.startsWith(words, at));
    const start = whole?.[0] ?? text.indexOf(words, from);
    if (start < 0 || start + words.length > to) return [];
    from = start + words.length;
    return [{ start, end: from, url: link.url, link }];
  });
}

/** By its letters alone, since a claim is worded without its markers. */
export function sentenceRanges(text, sentence) {
  const letters = (whole) => {
    const units = whole.replace(MARKER, (found) => " ".repeat(found.length)).split("");
    return units.map((unit, at) => [unit, at]).filter(([unit]) => LETTER.test(unit));
  };
  const placed = letters(text);
  const [all, wanted] = [placed, letters(sentence)].map((some) => some.map(([unit]) => unit).join(""));
  const found = wanted ? all.indexOf(wanted) : -1;
  return found < 0 ? [] : [[placed[found][1], placed[found + wanted.length - 1][1] + 1]];
}
