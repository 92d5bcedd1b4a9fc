import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { PARALLEL_LANES } from '../lib/cli-parallel.ts';
import { SLASH_COMMANDS } from '../lib/cli-slash.ts';
import { SUBCOMMANDS } from '../lib/config-commands.ts';
import { FLAGS } from '../lib/config-flags.ts';
import { projectRoot } from '../scripts/bundle.js';
import { configDefaults, VARIABLES } from '../scripts/doc-settings.js';
import { found, inSource, source } from '../scripts/doc-source.js';
import { folder } from './support/folder.js';

const inFolder = (name) =>
  readdirSync(join(projectRoot, name))
    .filter((file) => file.endsWith('.md'))
    .map((file) => join(name, file));
const manual = [...inFolder('.'), ...inFolder('docs')];
const text = (page) => readFileSync(join(projectRoot, page), 'utf8');
const prose = (page) => text(page).replace(/^```[\s\S]*?^```/gm, '');
const unnamed = (names, page, spell) => names.filter((name) => !text(page).includes(spell(name)));

/** As GitHub makes them. */
function anchorsOf(page) {
  const slugs = [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, at) => {
    const earlier = slugs.slice(0, at).filter((each) => each === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

test('every relative link leads to a file, and to a heading if it names one', () => {
  const links = manual.flatMap((page) =>
    found(prose(page), /(?:\]\(|\b(?:src|href)=")(?![a-z]+:)([^)"\s]+)/g).map((link) => [page, link]),
  );
  assert.ok(links.length > 100);
  const broken = links.filter(([page, link]) => {
    const [file, anchor] = link.split('#');
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(projectRoot, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  assert.deepEqual(broken, []);
});

test('the README links to every page', () => {
  assert.deepEqual(
    unnamed(inFolder('docs'), 'README.md', (page) => `(${page}`),
    [],
  );
});

test('the variables that the product reads, and those that the manual names, are the ones in its table', () => {
  const OURS = /\b(?:ACUVO|MODAL|PERCHANCE_IMAGE)_[A-Z0-9_]*[A-Z0-9]\b/g;
  /** The product sets these for the programs that it starts, or they belong to its tests. */
  const NOT_SETTINGS = /^ACUVO_(?:PROJECT_DIR|JUNIT_DIR|BLANK|FILTERS_REQUIRED|TEST_NO_SKIP)$/;
  const listed = Object.values(VARIABLES).flatMap(Object.keys);
  const read = found(source, OURS);
  assert.ok(read.length > 30);
  const named = found(manual.map(text).join('\n'), OURS);
  assert.deepEqual(
    [...read, ...named].filter((name) => !listed.includes(name) && !NOT_SETTINGS.test(name)),
    [],
  );
  assert.deepEqual(
    listed.filter((name) => !new RegExp(`\\b${name}\\b`, 'i').test(source)),
    [],
  );
});

test('every subcommand, stop reason, family and stored file is described', () => {
  const union = found(inSource(/type StopReason =([^;]+);/), /'(.+?)'/g);
  const families = found(readdirSync(join(projectRoot, 'lib')).join('\n'), /^[a-z]+(?=-)/gm);
  const own = found(source, /acuvoHome\([\w.]+\), '([\w.]+)'/g);
  const records = found(source, /storeFolder\([\w.]+, '(\w+)'/g);
  for (const [names, page, spell] of [
    [SUBCOMMANDS, 'docs/reference.md', (name) => `\`acuvo ${name}`],
    [union, 'docs/reference.md', (name) => `\`${name}\``],
    [families, 'docs/architecture.md', (name) => `\`${name}-*\``],
    [own, 'docs/reference.md', (name) => `\`${name}`],
    [records, 'docs/reference.md', (name) => `${name}/\``],
  ]) {
    assert.ok(names.length > 5, page);
    assert.deepEqual(unnamed(names, page, spell), [], page);
  }
});

test('every flag in an example exists', () => {
  const examples = manual.flatMap((page) => found(text(page), /\bacuvo(?:\.mjs"?)? ([^`|#\n]*)/g));
  const flags = found(examples.join('\n'), /(?<= |^)--([a-z-]+)/gm);
  assert.ok(flags.length > 20);
  assert.deepEqual(
    flags.filter((name) => !(name in FLAGS)),
    [],
  );
});

test('every slash command that the manual names exists', () => {
  /** Paths, routes and stand-ins, which are written the same way. */
  const OTHERS = ['tmp', 'proc', 'repo', 'models', 'word', 'command', 'release'];
  const named = found(manual.map(prose).join('\n'), /(?<=^|[\s(])`\/([a-z]+)[` ]/gm);
  const aliases = Object.values(SLASH_COMMANDS).flatMap((command) => command.aliases ?? []);
  assert.ok(named.length > 15);
  assert.deepEqual(
    named.filter((name) => !(name in SLASH_COMMANDS) && ![...aliases, ...OTHERS].includes(name)),
    [],
  );
});

test('a default that is stated outside the tables is the real one', async () => {
  const config = await configDefaults(folder());
  for (const [page, phrase] of [
    ['unattended', `\`auto.maxIterations\` turns, ${config.auto.maxIterations} by default`],
    ['unattended', `\`auto.maxDurationSecs\`, ${config.auto.maxDurationSecs} by default`],
    ['unattended', `${PARALLEL_LANES} at a time by default`],
    ['models', `The default of $${config.budget} buys`],
    ['models', `its budget before its ${config.maxRounds} rounds`],
    ['models', `The default is \`${inSource(/\bDEFAULT_LOCAL_MODEL = \{ name: '(.+?)'/)}\``],
    ['extend', `in seconds, ${inSource(/\bDEFAULT_SECONDS = (\d+)/)} by default`],
    ['security', `The default, \`--sandbox ${config.sandbox}\``],
  ])
    assert.ok(text(`docs/${page}.md`).replace(/\s+/g, ' ').includes(phrase), `docs/${page}.md should say: ${phrase}`);
});

test('the manual has at most 14 pages, and 16,000 words outside the generated reference', () => {
  const pages = inFolder('docs');
  const written = pages.filter((page) => !page.includes('reference'));
  const words = written.flatMap((page) => text(page).match(/\S+/g)).length;
  assert.ok(pages.length <= 14, `${pages.length} pages`);
  assert.ok(words <= 16_000, `${words} words`);
});

test('each message that troubleshooting quotes is in the source', () => {
  const firstCells = found(text('docs/troubleshooting.md'), /^\| (".*?") \|/gm);
  const messages = found(firstCells.join('\n'), /"(.+?)"/g);
  const code = source.replace(/\/\*\*[\s\S]*?\*\/|^ *\/\/.*/gm, '');
  // An ellipsis stands for a value that is put into the text.
  const asPattern = (message) => message.replace(/[.*+?^$()[\]{}|\\]/g, '\\$&').replaceAll('…', '\\S*\\$\\{.+?\\}');
  assert.ok(messages.length > 25);
  assert.deepEqual(
    messages.filter((message) => !new RegExp(asPattern(message)).test(code)),
    [],
  );
});

test('one table gives the verdicts, and has them all', () => {
  const verdicts = found(inSource(/type Verdict =([^;]+);/), /'(.+?)'/g);
  assert.ok(verdicts.length > 3);
  assert.deepEqual(
    unnamed(verdicts, 'docs/exit-code.md', (name) => `\n| \`${name}\` |`),
    [],
  );
  assert.deepEqual(
    manual.filter((page) => text(page).includes('\n| `unproven` |')),
    [join('docs', 'exit-code.md')],
  );
});

test('each source file that the manual names exists', () => {
  const named = found(manual.map(prose).join('\n'), /`(?:lib\/)?([a-z]+(?:-[a-z]+)*\.ts)`/g);
  assert.ok(named.length > 15);
  assert.deepEqual(
    named.filter((name) => !existsSync(join(projectRoot, 'lib', name))),
    [],
  );
});
