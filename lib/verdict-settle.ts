/** Brings a run's checks up to date with no model call, and says where each of them stands. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Check, checksOf, commandsOf, isGreen } from './check-history.ts';
import { observationOf } from './check-log.ts';
import type { Observation } from './check-observe.ts';
import { runCommand } from './check-run.ts';
import { gateOf } from './command-gate.ts';
import type { CommandSettings } from './command-settings.ts';
import { allOf } from './core-event.ts';
import { anyEcosystemFinds, respell, SCRIPT_FILES } from './eco-patterns.ts';
import { isCovered, type Standing, standingOf } from './verdict-standing.ts';

/** `suite` is the project's own tests; `declared` and `final` were asked for; `model` is any other check that ran. */
export type Role = 'declared' | 'suite' | 'final' | 'model';

export interface Entry {
  role: Role;
  /** The whole command, and which of its steps this is. */
  command: string;
  index: number;
  /** `stale` is a script that passed before a later change. `refused` never ran, and `refusal` says why. */
  standing: Standing | 'stale' | 'refused';
  check?: Check | undefined;
  now?: Observation | undefined;
  refusal?: string;
}

export interface Settler {
  /** Runs the steps from the first that has no fresh result, up to the first that fails. */
  require(command: string, role: Role): Promise<Entry[]>;
  again(entry: Entry): Promise<Entry>;
  /** Every other check of the run, less those that `required` already answers for. */
  others(required: readonly Entry[]): Promise<Entry[]>;
}

export const greensOf = (entries: readonly Entry[]): Observation[] =>
  entries.flatMap(({ standing, now }) => (standing === 'passed' && now ? [now] : []));

/** Flags that change only how much a runner says. */
const VERBOSITY_FLAG = / (?:-[qvs]+|--(?:quiet|verbose|silent|color=\w+))(?= |$)/g;

/** The model's own spelling of the suite's command, if it has passed under one, so that the suite is not run twice. */
export function asSpelled(command: string, { log, policy }: CommandSettings): string {
  const behind = SCRIPT_FILES.flatMap((scripts) => scripts.soleCommand?.(command, policy.paths.root) ?? []);
  const plain = (text: string): string => respell('sameRun', text.replace(VERBOSITY_FLAG, ''));
  const same = [command, ...behind].map(plain);
  const runs = checksOf(log.events).map(({ latest }) => latest);
  const sameRun = runs.findLast((latest) => isGreen(latest) && same.includes(plain(latest.command)));
  const own = runs.find((latest) => latest.command === command);
  if (!sameRun || !own) return sameRun?.command ?? command;
  // The plain command cannot import a project that is not installed, and a later run has made up for that.
  const lackedInstall = !own.tests?.passed && anyEcosystemFinds('standsInForInstall', sameRun.command);
  return lackedInstall && runs.indexOf(own) < runs.indexOf(sameRun) ? sameRun.command : command;
}

export function openSettler(settings: CommandSettings, known: readonly string[]): Settler {
  const { log, policy, signal } = settings;
  const find = (text: string): Check | undefined =>
    commandsOf(log.events).find(({ latest }) => latest.command === text);

  async function settle(base: Pick<Entry, 'role' | 'command' | 'index'>, text: string, run: boolean): Promise<Entry> {
    const ran = run ? await runCommand(text, { by: 'acuvo' }, settings) : undefined;
    const check = find(text);
    if (ran && !ran.ok) return { ...base, standing: 'refused', refusal: ran.message };
    if (!check) return { ...base, standing: 'refused', refusal: `\`${text}\` was interrupted.` };
    const now = observationOf(check.latest, settings);
    const asLogged = isGreen(check.latest) ? 'passed' : 'failed';
    const standing = now ? standingOf(now, known) : asLogged;
    return { ...base, check, now, standing: check.stale && standing === 'passed' ? 'stale' : standing };
  }

  async function require(command: string, role: Role): Promise<Entry[]> {
    const gate = await gateOf(policy);
    const plan = gate.plan(command);
    if (!plan.ok) return [{ role, command, index: 0, standing: 'refused', refusal: plan.message }];
    const entries: Entry[] = [];
    // A later step may use what an earlier one builds, so it is no fresher than they are.
    let mustRun = false;
    for (const [index, { text }] of plan.value.steps.entries()) {
      mustRun ||= find(text)?.stale ?? true;
      const entry = await settle({ role, command, index }, text, mustRun);
      entries.push(entry);
      if (entry.standing !== 'passed' && entry.standing !== 'empty') break;
    }
    return entries;
  }

  /** A check may need what an earlier one built, and that may have been removed since. */
  async function rebuildBefore(command: string): Promise<void> {
    const checks = checksOf(log.events);
    const position = checks.findIndex(({ latest }) => latest.command === command);
    for (const { latest, stale } of checks.slice(0, position))
      if (stale && latest.kind === 'build' && isGreen(latest))
        await runCommand(latest.command, { by: 'acuvo' }, settings);
  }

  async function others(required: readonly Entry[]): Promise<Entry[]> {
    const taken = new Set(required.map(({ check }) => check?.latest.command));
    const exists = (path: string): boolean => existsSync(join(policy.paths.root, path));
    const entries: Entry[] = [];
    // Newest first, since a later run is the one that can answer for an earlier one.
    for (const { latest } of checksOf(log.events).reverse()) {
      if (taken.has(latest.command) || signal.aborted) continue;
      // It cannot fail on what it rewrites, and running it again could rewrite more.
      if (latest.kind === 'test' && isGreen(latest) && anyEcosystemFinds('updatesSnapshots', latest.command)) continue;
      const base = { role: 'model' as const, command: latest.command, index: 0 };
      const entry = await settle(base, latest.command, false);
      const greens = greensOf([...required, ...entries]).filter(({ step }) => step.kind === 'test');
      const answered = (each: Entry): boolean =>
        each.standing !== 'passed' && each.now !== undefined && isCovered(each.now, greens, exists);
      // A script that was never there was a slip of the hand, not a run of the project's code.
      const { kind, entry: file } = latest;
      const mistyped =
        kind === 'script' && file && !exists(file) && !allOf(log.events, 'change').some(({ path }) => path === file);
      if (answered(entry) || (mistyped && entry.standing === 'failed')) continue;
      const mustRun = entry.check?.stale === true && latest.kind !== 'script';
      if (mustRun) await rebuildBefore(latest.command);
      const fresh = mustRun ? await settle(base, latest.command, true) : entry;
      if (!answered(fresh) && !(fresh.standing === 'refused' && greens.length > 0)) entries.unshift(fresh);
    }
    return entries;
  }

  return { require, others, again: (entry) => settle(entry, entry.check?.latest.command ?? entry.command, true) };
}
