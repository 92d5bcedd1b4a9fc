/** The manual's tables that come from the code. `npm run docs` rewrites them, and a test fails when they drift. */

import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { loadSetup } from '../lib/agent-setup.ts';
import { equip } from '../lib/agent-tools.ts';
import { slashSummaries } from '../lib/cli-slash.ts';
import { flagSummaries } from '../lib/config-flags.ts';
import { createLog } from '../lib/core-event.ts';
import { listedFields } from '../lib/core-schema.ts';
import { openScope } from '../lib/sys-scope.ts';
import { delegateTool } from '../lib/tool-delegate.ts';
import { configRows, policyRows, providerRows, variableRows } from './doc-settings.js';

const table = (head, rows) => [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');

const ENDPOINTS = 'TTS TRANSCRIBE SELECT FLUX FLUX_RESULT PRESS'.split(' ').map((name) => `MODAL_${name}_URL`);
/** Each tool is then offered, whatever is installed. None of it is ever called. */
const EVERYTHING = {
  ...Object.fromEntries([...ENDPOINTS, 'RENDER_AUDIT_URL'].map((name) => [name, 'http://127.0.0.1:1'])),
  ACUVO_ALLOW_PUSH: '1',
  ACUVO_MEDIA_SECRET: 'unused',
  ACUVO_TOKEN: 'unused',
};

async function inEmptyFolder(work) {
  const dir = mkdtempSync(join(tmpdir(), 'acuvo-docs-'));
  try {
    mkdirSync(join(dir, '.git'));
    return await work(dir);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

async function toolRows(dir) {
  mkdirSync(join(dir, 'node_modules/.bin'), { recursive: true });
  writeFileSync(join(dir, 'node_modules/.bin/typescript-language-server'), '', { mode: 0o755 });
  mkdirSync(join(dir, '.acuvo/skills'), { recursive: true });
  writeFileSync(join(dir, '.acuvo/skills/any.md'), '---\ndescription: any\n---\n');
  const setup = await loadSetup({ dir }, { PATH: process.env.PATH, HOME: dir, ...EVERYTHING }, openScope());
  const job = {
    id: 'docs',
    task: '',
    setup: setup.value,
    log: createLog(),
    signal: new AbortController().signal,
    visionModel: {},
    person: { ask() {} },
    tools: [delegateTool(setup.value.paths, {})],
  };
  const { toolbox } = equip(job, () => 0);
  return [...new Set(toolbox.names.map((name) => toolbox.find(name).value))].map(({ name, fields, group, effect }) => {
    const names = Object.entries(listedFields(fields)).map(([field, { optional }]) => `${field}${optional ? '?' : ''}`);
    return [`\`${name}(${names.join(', ')})\``, group?.name ?? '', effect];
  });
}

function fill(page, [mark, text]) {
  const between = new RegExp(`(?<=<!-- ${mark} -->\n)[^]*(?=<!-- /${mark} -->)`);
  if (!between.test(page)) throw new Error(`The manual has lost the marks <!-- ${mark} --> and <!-- /${mark} -->.`);
  return page.replace(between, () => `${text}\n`);
}

/** Each page's path, with its text as it is and as it should be. */
export async function pages() {
  const coded = (rows) => rows.map(({ form, about }) => [`\`${form}\``, about]);
  const tools = (await inEmptyFolder(toolRows)).sort((a, b) => a[1].localeCompare(b[1]));
  const variables = (await inEmptyFolder(variableRows)).map(
    ([heading, rows]) => `### ${heading}\n\n${table(['Variable', 'Meaning', 'Default', 'From an env file'], rows)}`,
  );
  const keys = await inEmptyFolder(configRows);
  const tables = {
    'command-line': { flags: table(['Flag', 'Meaning'], coded(flagSummaries())) },
    configuration: {
      keys: table(['Key', 'Meaning', 'Default', 'In yours', "In the project's"], keys),
      variables: variables.join('\n\n'),
    },
    interactive: { commands: table(['Command', 'Meaning'], coded(slashSummaries())) },
    models: { providers: table(['Setting', 'Server', 'Key'], providerRows()) },
    sandbox: { policy: table(['Key', 'Meaning'], policyRows()) },
    tools: { tools: table(['Tool', 'Group', 'Effect'], tools) },
  };
  return Object.entries(tables).map(([page, marked]) => {
    const path = fileURLToPath(new URL(`../docs/${page}.md`, import.meta.url));
    const now = readFileSync(path, 'utf8');
    return { path, now, wanted: Object.entries(marked).reduce(fill, now) };
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  for (const { path, wanted } of await pages()) writeFileSync(path, wanted);
