/** The reference's table of tools, from a toolbox in which every one is offered. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadSetup } from '../lib/agent-setup.ts';
import { equip } from '../lib/agent-tools.ts';
import { createLog } from '../lib/core-event.ts';
import { listedFields } from '../lib/core-schema.ts';
import { openScope } from '../lib/sys-scope.ts';
import { delegateTool } from '../lib/tool-delegate.ts';
import { code, table } from './doc-markdown.js';

const ENDPOINTS = 'TTS TRANSCRIBE SELECT FLUX FLUX_RESULT PRESS'.split(' ').map((name) => `MODAL_${name}_URL`);
/** Each tool is then offered, whatever is installed. None of it is ever called. */
const EVERYTHING = {
  ...Object.fromEntries([...ENDPOINTS, 'RENDER_AUDIT_URL'].map((name) => [name, 'http://127.0.0.1:1'])),
  ACUVO_ALLOW_PUSH: '1',
  ACUVO_MEDIA_SECRET: 'unused',
  ACUVO_TOKEN: 'unused',
};

async function allTools(dir) {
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
  return [...new Set(toolbox.names.map((name) => toolbox.find(name).value))];
}

function toolRow({ name, fields, group, effect, description }) {
  const names = Object.entries(listedFields(fields)).map(([field, { optional }]) => `${field}${optional ? '?' : ''}`);
  const [firstSentence] = description.split(/(?<=\.) (?=[A-Z`a-z])|\n/);
  return [code(`${name}(${names.join(', ')})`), firstSentence.replace(/:$/, '.'), group?.name ?? '', effect];
}

/** `dir` is an empty repository. */
export async function toolTable(dir) {
  const rows = (await allTools(dir)).map(toolRow).sort((a, b) => a[2].localeCompare(b[2]));
  return table(['Tool', 'As the model is told', 'Group', 'Effect'], rows);
}
