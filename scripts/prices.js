/**
 * Rewrites lib/model-price-table.ts from the catalogue in the newest release of a published package, and checks that
 * each default model is still in that catalogue. `npm run prices -- FOLDER` reads an unpacked copy instead.
 */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { HOSTED_PROVIDERS, ROUTER_MODELS } from '../lib/config-providers.ts';

const PACKAGE = '@earendil-works/pi-ai';
const TABLE_FILE = new URL('../lib/model-price-table.ts', import.meta.url);

/** For each of the package's lists, the ids that are taken from it. */
const SELECTED = {
  anthropic: (id) => id.startsWith('claude-'),
  openai: (id) => /^gpt-\d/.test(id),
  google: (id) => /^gemini-(?:\d|(?:pro|flash|flash-lite)-latest)/.test(id),
  deepseek: (id) => id.startsWith('deepseek-'),
  openrouter: (id) => id === ROUTER_MODELS.main || ROUTER_MODELS.fallbacks.includes(id),
};
/** A dated snapshot is priced by its model's row, and editions for one trade are left out. */
const LEFT_OUT = /-(?:\d{8}|\d{4}-\d\d-\d\d|healthcare|law|customtools)$/;

const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));
const grouped = (count) => count.toLocaleString('en-US').replaceAll(',', '_');

/** The package writes 0 for a cache rate that the maker does not have, which means the plain rate. */
function ratesOf(id, { input, output, cacheRead, cacheWrite }) {
  if (!(input > 0 && output > 0)) throw new Error(`${PACKAGE} gives no price for ${id}.`);
  return [input, output, cacheRead || input, cacheWrite || input].join(', ');
}

function rowOf({ id, contextWindow, maxTokens, cost }) {
  const tiers = (cost.tiers ?? []).map((tier) => `[${grouped(tier.inputTokensAbove)}, ${ratesOf(id, tier)}]`);
  const fields = [grouped(contextWindow), grouped(maxTokens), `[${ratesOf(id, cost)}]`, ...tiers];
  return `  '${id}': [${fields.join(', ')}],`;
}

/** The text of the table, from the package that is unpacked in `folder`. */
export function priceTable(folder) {
  const data = join(folder, 'dist/providers/data');
  const catalogued = new Set();
  const rows = [];
  for (const [list, isSelected] of Object.entries(SELECTED)) {
    const models = Object.values(readJson(data, `${list}.json`)).flatMap(Object.values);
    const chatModels = models.filter(({ type }) => type === 'chat');
    for (const { id } of chatModels) catalogued.add(id);
    rows.push(...chatModels.filter(({ id }) => isSelected(id) && !LEFT_OUT.test(id)).map(rowOf));
  }
  const defaults = HOSTED_PROVIDERS.flatMap(({ defaultModels: { main, fallbacks, vision } = {} }) =>
    [main, fallbacks ?? [], vision ?? []].flat(),
  );
  const gone = [...new Set(defaults)].filter((id) => id && !catalogued.has(id));
  if (gone.length > 0)
    throw new Error(`${PACKAGE} no longer lists ${gone.join(', ')}. Change lib/config-providers.ts.`);
  const source = `${PACKAGE} ${readJson(folder, 'package.json').version}`;
  const date = readJson(data, '.manifest.json').generatedAt.slice(0, 10);
  return `/** The makers' list prices and limits. \`npm run prices\` writes this file. */

export const PRICE_SOURCE = '${source}';
export const PRICE_DATE = '${date}';

/** USD per million tokens. */
export type Rates = [input: number, output: number, cachedInput: number, cacheWrite: number];
/** The rates for the whole of a request whose prompt has more tokens than \`above\`. */
type Tier = [above: number, ...rates: Rates];
export type PriceRow = [window: number, replyLimit: number, rates: Rates, ...tiers: Tier[]];

export const PRICE_TABLE: Readonly<Record<string, PriceRow>> = {
${rows.join('\n')}
};
`;
}

/** Nothing in the package is installed or run. */
function fromNewestRelease() {
  const cwd = mkdtempSync(join(tmpdir(), 'acuvo-prices-'));
  try {
    const archive = execFileSync('npm', ['pack', '--silent', `${PACKAGE}@latest`], { cwd, encoding: 'utf8' });
    execFileSync('tar', ['-xzf', archive.trim()], { cwd });
    return priceTable(join(cwd, 'package'));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const folder = process.argv[2];
  writeFileSync(TABLE_FILE, folder ? priceTable(folder) : fromNewestRelease());
}
