/** `acuvo --doctor`: what works here, what is absent and what is broken, each with its fix. It spends nothing. */
import { accessSync, constants, statSync } from 'node:fs';
import { join } from 'node:path';
import { loadSetup, type Setup } from './agent-setup.ts';
import { equip, mediaContextOf } from './agent-tools.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly, failEarly } from './cli-result.ts';
import { commandChecks } from './command-doctor.ts';
import type { DoctorCheck } from './core-doctor.ts';
import { createLog, stopOf } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { VERSION } from './core-version.ts';
import { languageChecks } from './lsp-doctor.ts';
import { mcpChecks } from './mcp-doctor.ts';
import { mediaChecks } from './media-doctor.ts';
import { documentChecks } from './media-document-doctor.ts';
import { modelChecks } from './model-doctor.ts';
import { findBrowser, noBrowser } from './page-find.ts';
import { namesIn } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import { findProgram } from './sys-which.ts';
import type { Screen } from './term-output.ts';

interface Section {
  id: string;
  title: string;
  checks: DoctorCheck[];
}

const COLOURS = { live: 'green', dark: 'dim', broken: 'red' } as const;
const MAX_LABEL_WIDTH = 14;

function check(id: string, detail: string, fault?: { state: 'dark' | 'broken'; fix: string }): DoctorCheck {
  return { id, label: id, state: fault?.state ?? 'live', detail, fix: fault?.fix ?? null };
}

function nodeCheck(): DoctorCheck {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  const recent = major > 20 || (major === 20 && minor >= 12);
  const detail = `Node ${process.versions.node} on ${process.platform}, Acuvo Code ${VERSION}`;
  return check('node', detail, recent ? undefined : { state: 'broken', fix: 'Install Node 20.12 or later.' });
}

function gitCheck({ paths, policy }: Setup): DoctorCheck {
  if (!findProgram('git', policy.env))
    return check('git', 'not installed', { state: 'dark', fix: 'Install git. Acuvo Code works without it.' });
  const root = repositoryRoot(paths.root);
  return root
    ? check('git', `repository at ${root}`)
    : check('git', 'this folder is not in a repository', { state: 'dark', fix: 'Run git init.' });
}

async function sandboxCheck({ policy: { sandbox }, offline }: Setup): Promise<DoctorCheck> {
  if (!sandbox || sandbox.setting === 'off')
    return check('sandbox', 'off', { state: 'dark', fix: 'Turn it on with --sandbox auto.' });
  const found = await sandbox.program();
  if (found.ok) return check('sandbox', `on, through ${found.value}, ${offline ? 'without' : 'with'} the network`);
  const required = sandbox.setting !== 'auto';
  return check('sandbox', required ? 'required, and not available' : 'not available', {
    state: required ? 'broken' : 'dark',
    fix: found.message,
  });
}

function browserCheck({ policy: { env } }: Setup): DoctorCheck {
  const found = findBrowser(env);
  if (found) return check('browser', found);
  return check('browser', 'not found', { state: env.ACUVO_BROWSER ? 'broken' : 'dark', fix: noBrowser(env) });
}

function folderCheck({ paths: { root } }: Setup): DoctorCheck {
  const own = join(root, '.acuvo');
  const locked = [root, own, ...namesIn(own).map((name) => join(own, name))].find((path) => {
    try {
      if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) accessSync(path, constants.R_OK | constants.W_OK);
      return false;
    } catch {
      return true;
    }
  });
  return locked
    ? check('folder', `${locked} cannot be written to`, { state: 'broken', fix: 'Correct its owner or permissions.' })
    : check('folder', root);
}

function toolsCheck(setup: Setup, signal: AbortSignal): DoctorCheck {
  const { toolbox } = equip({ id: 'doctor', task: '', setup, log: createLog(), signal }, () => 0);
  const names = toolbox.offered().map((tool) => tool.name);
  return check('tools', names.join(', '));
}

async function examine(setup: Setup, offline: boolean, signal: AbortSignal): Promise<Section[]> {
  const mediaContext = mediaContextOf({ setup, log: createLog(), signal });
  const settings = setup.notices.map((notice) =>
    check('settings', notice, { state: 'dark', fix: 'Correct or remove the setting.' }),
  );
  return [
    { id: 'runtime', title: 'Runtime', checks: [nodeCheck(), ...settings] },
    { id: 'model', title: 'Model', checks: await modelChecks(setup.model, offline, signal) },
    {
      id: 'programs',
      title: 'Programs',
      checks: [...commandChecks(setup.policy), await sandboxCheck(setup), browserCheck(setup)],
    },
    { id: 'languages', title: 'Language servers', checks: languageChecks(setup.policy) },
    { id: 'media', title: 'Media', checks: await mediaChecks(mediaContext, offline) },
    { id: 'documents', title: 'Documents', checks: await documentChecks(mediaContext, offline) },
    { id: 'mcp', title: 'MCP servers', checks: await mcpChecks(setup, offline ? undefined : signal) },
    { id: 'workspace', title: 'Workspace', checks: [folderCheck(setup), toolsCheck(setup, signal), gitCheck(setup)] },
  ];
}

/** Settings that cannot be read are a finding. Only bad usage is a failure. */
export async function diagnose({ flags, env, scope }: Cli, signal: AbortSignal): Promise<Result<Section[]>> {
  const setup = await loadSetup(flags, env, scope);
  if (setup.ok) return ok(await examine(setup.value, flags.offline ?? false, signal));
  if (setup.kind === 'usage') return setup;
  const settings = check('settings', setup.message, { state: 'broken', fix: 'Correct that file.' });
  return ok([{ id: 'runtime', title: 'Runtime', checks: [nodeCheck(), settings] }]);
}

function countStates(sections: readonly Section[]): Record<DoctorCheck['state'], number> {
  const counts = { live: 0, dark: 0, broken: 0 };
  for (const { state } of sections.flatMap(({ checks }) => checks)) counts[state]++;
  return counts;
}

export function showSections(screen: Screen, sections: readonly Section[]): void {
  const labelLengths = sections.flatMap(({ checks }) => checks.map(({ label }) => label.length));
  const width = Math.min(MAX_LABEL_WIDTH, Math.max(...labelLengths));
  for (const { title, checks } of sections) {
    // A lone check's label says as much as a title would, and the whole should fit one screen.
    if (checks.length > 1) screen.line(['bold', title]);
    for (const { state, label, detail, fix } of checks) {
      const advice = fix ? ` → ${fix}` : '';
      screen.line([COLOURS[state], `  ${state.padEnd(7)}`], `${label.padEnd(width)}  ${detail}`, ['cyan', advice]);
    }
  }
  const { live, dark, broken } = countStates(sections);
  screen.line(`${live} live, ${dark} dark, ${broken} broken`);
}

export async function doctorCommand(cli: Cli): Promise<number> {
  const diagnosis = await diagnose(cli, cli.signal);
  if (!diagnosis.ok) return failEarly(cli, diagnosis);
  if (cli.signal.aborted) return endEarly(cli, stopOf(cli.signal));
  const sections = diagnosis.value;
  showSections(cli.screen, sections);
  const summary = countStates(sections);
  return answer(cli, summary.broken === 0 ? 0 : 1, { offline: cli.flags.offline ?? false, summary, sections });
}
