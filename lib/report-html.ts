/** `--html`: one page that answers "can I merge this?". It has no script, and loads nothing. */
import type { Outcome } from './core-outcome.ts';
import { clip } from './core-text.ts';
import { VERSION } from './core-version.ts';
import { answerOf, type Fact, type FactItem, factsOf, reasonsOf } from './report-facts.ts';
import { diffSection, findingText, placeLink, type ShownFile, shownFiles } from './report-html-diff.ts';
import { STYLE } from './report-html-style.ts';
import { html, type Markup, sentence } from './report-markup.ts';
import type { Screenshot } from './verdict-case.ts';
import type { PlacedFinding, Review } from './verdict-review.ts';

/** How every such page starts. */
export const PAGE_START = '<!doctype html>\n<!-- Acuvo Code report -->\n';

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const SIGNS = { good: '✔', doubt: '!', bad: '✘' };
const ITEMS_AT_FIRST = 5;
const PLACES_AT_TOP = 3;
const MAX_OPEN_OUTPUT_LINES = 30;
const MAX_ITEMS = 500;
const MAX_OUTPUT_CHARS = 20_000;

/** The first few items, with the rest behind a fold. */
function foldedList(items: readonly Markup[]): Markup {
  const list = (some: readonly Markup[]): Markup => html`<ul>${some.map((item) => html`<li>${item}</li>`)}</ul>`;
  if (items.length <= ITEMS_AT_FIRST + 1) return list(items);
  const cut = items.length > MAX_ITEMS && html`<p class="quiet">The first ${MAX_ITEMS} are listed.</p>`;
  return html`${list(items.slice(0, ITEMS_AT_FIRST))}<details class="more">
<summary>${items.length - ITEMS_AT_FIRST} more</summary>${list(items.slice(ITEMS_AT_FIRST, MAX_ITEMS))}${cut}</details>`;
}

function reasonItem(detail: string, findings: readonly PlacedFinding[], files: readonly ShownFile[]): Markup {
  const places = findings
    .filter(({ reason }) => reason === detail)
    .slice(0, PLACES_AT_TOP)
    .map((each) => html` ${placeLink(each, files)}`);
  return html`<p class="why">${sentence(detail)}</p>${places.length > 0 && html`<p class="places">${places}</p>`}`;
}

function header(outcome: Outcome, review: Review | undefined, files: readonly ShownFile[]): Markup {
  const { tone, word, sentence: answer } = answerOf(outcome, review);
  const reasons = reasonsOf(outcome).map((detail) => reasonItem(detail, review?.findings ?? [], files));
  return html`<header class="${tone}">
<p class="verdict"><span aria-hidden="true">${SIGNS[tone]}</span> ${word}</p>
<h1>${answer}</h1>
${reasons}
</header>`;
}

function factRow({ label, items }: Fact): Markup {
  const item = ({ name, remark }: FactItem): Markup => html`${name && html`<code>${name}</code> `}${remark}`;
  return html`<div><dt>${label}</dt><dd>${foldedList(items.map(item))}</dd></div>\n`;
}

function section(title: string, body: Markup): Markup {
  return html`<section><h2>${title}</h2>\n${body}</section>\n`;
}

function gapsSection(findings: readonly PlacedFinding[], files: readonly ShownFile[]): Markup | false {
  const items = findings
    .filter(({ level }) => level === 'note')
    .map((each) => html`${placeLink(each, files)} ${findingText(each)}`);
  return items.length > 0 && section('What the tests leave open', html`<div class="spaced">${foldedList(items)}</div>`);
}

function output(text: string): Markup {
  const block = html`<pre>${clip(text, MAX_OUTPUT_CHARS)}</pre>`;
  const count = text.split('\n').length;
  if (count <= MAX_OPEN_OUTPUT_LINES) return block;
  return html`<details class="more"><summary>${count} lines of output</summary>${block}</details>`;
}

function picture({ page, png }: Screenshot): Markup {
  return html`<figure><figcaption><code>${page}</code></figcaption>
<img src="data:image/png;base64,${png}" alt="Screenshot of ${page}"></figure>\n`;
}

export function htmlReport(outcome: Outcome, review: Review | undefined): string {
  const { findings = [], screenshots = [], failureOutput = '' } = review ?? {};
  const files = shownFiles(review);
  const { word, sentence: answer } = answerOf(outcome, review);
  const facts = factsOf(outcome, review);
  const notes = outcome.verification.notes.filter(Boolean).map((note) => html`<p class="why">${sentence(note)}</p>`);
  const sections = [
    gapsSection(findings, files),
    failureOutput && section('What failed', output(failureOutput)),
    screenshots.length > 0 && section('Pages', html`<div class="pictures">${screenshots.map(picture)}</div>`),
    files.length > 0 && section('The change', diffSection(files, outcome)),
    notes.length > 0 && section('Notes', html`${notes}`),
  ];
  const page = html`<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Acuvo Code: ${word}. ${answer}</title>
<style>${{ markup: STYLE }}</style>
</head>
<body>
<main>
${header(outcome, review, files)}
${facts.length > 0 && html`<dl>${facts.map(factRow)}</dl>`}
${sections}
<footer class="quiet">Acuvo Code ${VERSION} · ${outcome.task ? `${outcome.task} · ` : ''}exit ${outcome.exitCode}.
Tests do not show that a change is the one that was asked for.</footer>
</main>
</body>
</html>
`;
  return PAGE_START + page.markup;
}
