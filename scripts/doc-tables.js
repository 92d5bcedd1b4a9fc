/** Writes the two pages of the reference from the code. `npm run docs` runs it, and a test fails when they drift. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { actionTables } from './doc-action.js';
import { commandTable, flagTables, keyTable, slashTable } from './doc-commands.js';
import { ecosystemSections } from './doc-ecosystems.js';
import { fileTables } from './doc-files.js';
import { answerTables, eventTable, resultTable } from './doc-json.js';
import { limitTables } from './doc-limits.js';
import { code, page, subsection, table } from './doc-markdown.js';
import { placeTable } from './doc-places.js';
import { exitCodeTable, reasonTables, stopTable } from './doc-reasons.js';
import { configRows, defaultModelRows, policyRows, providerRows, variableRows } from './doc-settings.js';
import { constant } from './doc-source.js';
import { toolTable } from './doc-tools.js';

async function inEmptyFolder(work) {
  const dir = mkdtempSync(join(tmpdir(), 'acuvo-docs-'));
  try {
    mkdirSync(join(dir, '.git'));
    return await work(dir);
  } finally {
    rmSync(dir, { recursive: true });
  }
}

async function referenceSections() {
  const variables = (await inEmptyFolder(variableRows)).map(([heading, rows]) =>
    subsection(heading, table(['Variable', 'Meaning', 'Default', 'From an env file'], rows)),
  );
  const keys = await inEmptyFolder(configRows);
  return {
    Commands: commandTable(),
    Flags: flagTables(),
    'Exit codes': exitCodeTable(),
    Reasons: reasonTables(),
    'Stop reasons': stopTable(),
    'JSON of a run': ['`verify --base` gives the same. A field marked `?` may be absent.', resultTable()],
    'JSON of other commands': answerTables(),
    Events: ['With several tasks, each event also has `taskNumber`.', eventTable()],
    'Slash commands': slashTable(),
    Keys: keyTable(),
    'Config keys': table(['Key', 'Meaning', 'Default', 'In yours', "In the project's"], keys),
    'Policy keys': table(['Key', 'Meaning'], policyRows()),
    Variables: variables,
    Providers: [
      'The first row that applies chooses the server.',
      table(['Setting', 'Server', 'Key'], providerRows()),
      table(['Provider', 'Default model', 'For pictures, where that takes none'], defaultModelRows()),
    ],
    Tools: [
      'Each MCP server adds a group. On a hosted model, a group that is opened later is called through `use_tool`.',
      await inEmptyFolder(toolTable),
    ],
    'Protected branches': code(constant('git-branch', 'PROTECTED_BRANCHES')),
    'Rules, skills, commands and roles': placeTable(),
    'GitHub Action': actionTables(),
    'Stored files': fileTables(),
    Limits: limitTables(),
  };
}

/** Each page's path, with its text as it should be. */
export async function pages() {
  const pathOf = (name) => fileURLToPath(new URL(`../docs/${name}.md`, import.meta.url));
  return [
    { path: pathOf('reference'), text: page('Reference', await referenceSections()) },
    { path: pathOf('reference-ecosystems'), text: page('Reference: ecosystems', await ecosystemSections()) },
  ];
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  for (const { path, text } of await pages()) writeFileSync(path, text);
