/** `acuvo --doctor`: what works here, what is absent and what is broken, each with its fix. It spends nothing. */
import { accessSync, constants, statSync } from 'node:fs';
import { join } from 'node:path';
import { loadSetup, type Setup } from './agent-setup.ts';
import { testCommandsOf } from './agent-suites.ts';
import { equip, mediaContextOf } from './agent-tools.ts';
import type { DoctorSection } from './cli-answers.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly, failEarly } from './cli-result.ts';
import { commandChecks } from './command-doctor.ts';
import { unusedOwnSettings } from './config-unused.ts';
import type { DoctorCheck } from './core-doctor.ts';
import { createLog, stopOf } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { listed, plural } from './core-text.ts';
import { VERSION } from './core-version.ts';
import { languageChecks } from './lsp-doctor.ts';
import { mcpChecks } from './mcp-doctor.ts';
import { documentChecks, mediaChecks } from './media-doctor.ts';
import { modelChecks } from './model-doctor.ts';
import { findBrowser, noBrowser } from './page-find.ts';
import { shownPath } from './prompt-prose.ts';
import { MAX_RULES_BYTES, projectRules } from './prompt-rules.ts';
import { findSkills, type Skills } from './prompt-skills.ts';
import { namesIn } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import { SYSTEM } from './sys-platform.ts';
import { findProgram } from './sys-which.ts';
import { processDisplay } from './term-device.ts';
import { plainText, printable, type Screen, type Span } from './term-output.ts';
import { fold, widthOf, wrap } from './term-width.ts';

const COLOURS = { live: 'green', dark: 'dim', broken: 'red' } as const;
const MAX_LABEL_WIDTH = 14;
const MIN_DETAIL_WIDTH = 20;
const OPTIONAL_SECTIONS = ['languages', 'media', 'documents'];
const OPTIONAL_CHECKS = ['browser', 'presets', 'tools'];

function check(id: string, detail: string, fault?: { state: 'dark' | 'broken'; fix: string }): DoctorCheck {
  return { id, label: id, state: fault?.state ?? 'live', detail, fix: fault?.fix ?? null };
}

function nodeCheck(): DoctorCheck {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  const recent = major > 20 || (major === 20 && minor >= 12);
  const detail = `Node ${process.versions.node} on ${SYSTEM.name}, Acuvo Code ${VERSION}`;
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

function judgeCheck(setup: Setup): DoctorCheck {
  const { rules } = setup;
  const suites = testCommandsOf(setup);
  const commands = new Set([...suites, ...rules.criteria.file, ...rules.finalChecks]);
  if (commands.size > 0) return check('tests', `the work is judged by ${listed([...commands], 5)}`);
  return check('tests', 'none were found', { state: 'dark', fix: 'Name a command as "check" in .acuvo/config.json.' });
}

function rulesChecks(names: readonly string[], { skills }: Skills): DoctorCheck[] {
  const found = [
    listed(names, 5),
    skills.length > 0 && plural(skills.length, 'skill or command', 'skills and commands'),
  ];
  const detail = found.filter(Boolean).join('; ');
  return detail ? [check('rules', detail)] : [];
}

function otherAgentsChecks({ paths, policy }: Setup): DoctorCheck[] {
  const names = unusedOwnSettings(policy.env).map((path) => shownPath(paths, { path, boundary: undefined }));
  const fix = 'Copy any MCP servers that you want into ~/.acuvo/mcp.json.';
  return names.length > 0 ? [check('unused', names.join(', '), { state: 'dark', fix })] : [];
}

function toolsCheck(setup: Setup, signal: AbortSignal): DoctorCheck {
  const { toolbox } = equip({ id: 'doctor', task: '', setup, log: createLog(), signal }, () => 0);
  const names = toolbox.offered().map((tool) => tool.name);
  return check('tools', names.join(', '));
}

async function examine(setup: Setup, offline: boolean, signal: AbortSignal): Promise<DoctorSection[]> {
  const mediaContext = mediaContextOf({ setup, log: createLog(), signal });
  const skills = findSkills(setup.live, setup.policy.env);
  const rules = projectRules(setup.live, MAX_RULES_BYTES);
  const notices = [...setup.notices, ...rules.notices, ...skills.notices];
  const settings = notices.map((notice) =>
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
    {
      id: 'workspace',
      title: 'Workspace',
      checks: [
        judgeCheck(setup),
        ...rulesChecks(rules.names, skills),
        ...otherAgentsChecks(setup),
        folderCheck(setup),
        toolsCheck(setup, signal),
        gitCheck(setup),
      ],
    },
  ];
}

/** Settings that cannot be read are a finding. Only bad usage is a failure. */
export async function diagnose({ flags, env, scope }: Cli, signal: AbortSignal): Promise<Result<DoctorSection[]>> {
  const setup = await loadSetup(flags, env, scope);
  if (setup.ok) return ok(await examine(setup.value, flags.offline ?? false, signal));
  if (setup.kind === 'usage') return setup;
  const settings = check('settings', setup.message, { state: 'broken', fix: 'Correct that file.' });
  return ok([{ id: 'runtime', title: 'Runtime', checks: [nodeCheck(), settings] }]);
}

function countStates(sections: readonly DoctorSection[]): Record<DoctorCheck['state'], number> {
  const counts = { live: 0, dark: 0, broken: 0 };
  for (const { state } of sections.flatMap(({ checks }) => checks)) counts[state]++;
  return counts;
}

/** What every run depends on comes first. What is optional and not broken is only named, unless `showsAll`. */
function arranged(
  sections: readonly DoctorSection[],
  showsAll: boolean,
): { rows: DoctorCheck[]; folded: DoctorCheck[] } {
  const all = sections.flatMap(({ checks }) => checks);
  const inSections = (ids: readonly string[]): DoctorCheck[] =>
    sections.filter(({ id }) => ids.includes(id)).flatMap(({ checks }) => checks);
  const withIds = (ids: readonly string[]): DoctorCheck[] => all.filter(({ id }) => ids.includes(id));
  const optional = [...inSections(OPTIONAL_SECTIONS), ...withIds(OPTIONAL_CHECKS), ...all.filter(({ offer }) => offer)];
  const folded = showsAll ? [] : optional.filter(({ state }) => state !== 'broken');
  const ordered = new Set([...inSections(['model']), ...withIds(['sandbox', 'tests']), ...withIds(['rules']), ...all]);
  return { rows: [...ordered].filter((row) => !folded.includes(row)), folded };
}

const windowWidth = (): number => processDisplay().output.columns || 80;

/** Keeps what does not fit the window under its own start, with the advice on rows of its own. */
function showInColumn(screen: Screen, lead: readonly Span[], detail: string, advice: string): void {
  const margin = ' '.repeat(widthOf(plainText(lead)));
  const room = Math.max(MIN_DETAIL_WIDTH, windowWidth() - margin.length - 1);
  if (widthOf(detail + advice) <= room) {
    screen.line(...lead, detail, ['cyan', advice]);
    return;
  }
  const rowsOf = (text: string): string[] =>
    printable(text)
      .split('\n')
      .flatMap((line) => wrap(line, room));
  screen.line(...lead, rowsOf(detail).join(`\n${margin}`));
  if (advice) screen.line(margin, ['cyan', rowsOf(advice.trimStart()).join(`\n${margin}`)]);
}

export function showSections(screen: Screen, sections: readonly DoctorSection[], showsAll = false): void {
  const { rows, folded } = arranged(sections, showsAll);
  const width = Math.min(MAX_LABEL_WIDTH, Math.max(...rows.map(({ label }) => label.length)));
  for (const { id, state, label, detail, fix } of rows) {
    // A notice about a setting gives its own advice.
    const advice = fix && id !== 'settings' ? ` → ${fix}` : '';
    const lead: Span[] = [[COLOURS[state], `  ${state.padEnd(7)}`], `${label.padEnd(width)}  `];
    if (screen.isTerminal()) showInColumn(screen, lead, detail, advice);
    else screen.line(...lead, detail, ['cyan', advice]);
  }
  if (folded.length > 0) {
    const working = folded.filter(({ state }) => state === 'live').map(({ label }) => label);
    const summary = `${working.join(', ') || 'none'} live, ${folded.length - working.length} dark`;
    const text = `Optional: ${summary}. acuvo --doctor --all shows each.`;
    screen.line(['dim', screen.isTerminal() ? fold(text, windowWidth()) : text]);
  }
  const { live, dark, broken } = countStates(sections);
  screen.line(`${live} live, ${dark} dark, ${broken} broken`);
}

export async function doctorCommand(cli: Cli): Promise<number> {
  const diagnosis = await diagnose(cli, cli.signal);
  if (!diagnosis.ok) return failEarly(cli, diagnosis);
  if (cli.signal.aborted) return endEarly(cli, stopOf(cli.signal));
  const sections = diagnosis.value;
  showSections(cli.screen, sections, cli.flags.all);
  const summary = countStates(sections);
  return answer(cli, summary.broken === 0 ? 0 : 1, { offline: cli.flags.offline ?? false, summary, sections });
}
