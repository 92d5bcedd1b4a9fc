/** Runs the passing checks of past runs again, to see whether their claims still hold. */
import { bareCommands } from './agent-tools.ts';
import { readAudit } from './audit-read.ts';
import { type AuditLine, auditLine } from './audit-write.ts';
import { checksOf } from './check-history.ts';
import { withheldIn } from './check-withheld-text.ts';
import { createLog, type RunEvent, splitRuns, stopOf } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { fail, ok, type Result } from './core-result.ts';
import { pickId } from './core-run-id.ts';
import { REDACTED } from './core-secret-mask.ts';
import { compareText, listed } from './core-text.ts';
import type { Recheck, RecheckedCommand } from './run-public.ts';
import type { EngineState } from './run-state.ts';
import { outcomeOfFailure, outcomeOfStop } from './run-stop.ts';
import { outcomeOf } from './session-outcome.ts';
import { readSessions } from './session-read.ts';
import { openSettler, type Settler } from './verdict-settle.ts';
import { explain, failures } from './verdict-standing.ts';
import type { Paths } from './workspace-path.ts';

/** With neither field, the latest claim. */
export interface ClaimChoice {
  /** A run's id, or its start or end. */
  id?: string | undefined;
  all?: boolean | undefined;
  /** In place of those on record. */
  claims?: Claim[];
}

export interface Claim {
  id: string;
  commands: string[];
  /** The tests that were allowed to fail. */
  oldFailures?: string[] | undefined;
}

/** Only a verified run claimed anything. */
function claimOf({ id, verdict, checks, oldFailures }: AuditLine): Claim {
  if (verdict !== 'verified') return { id, commands: [] };
  const passing = checks.filter(({ command, passed }) => passed && typeof command === 'string');
  return { id, commands: passing.map(({ command }) => command), oldFailures };
}

/** With its commands as they were run, where the audit log has taken keys out of them. */
function lineAsRun(run: readonly RunEvent[]): AuditLine {
  return { ...auditLine(run, []), checks: outcomeOf(run).verification.checks };
}

/** The latest first. */
function recordedRuns(paths: Paths): Result<AuditLine[]> {
  const audit = readAudit(paths);
  if (!audit.ok) return audit;
  const sessions = readSessions(paths, ({ events }) => splitRuns(events).map(lineAsRun));
  if (!sessions.ok) return sessions;
  // A run made with --no-audit may still have its session.
  const fromSessions = sessions.value.flat();
  const byId = new Map([...fromSessions, ...audit.value.lines].map((line) => [line.id, line]));
  for (const { id, checks } of fromSessions) {
    const line = byId.get(id);
    if (line?.checks.some(({ command }) => String(command).includes(REDACTED))) byId.set(id, { ...line, checks });
  }
  return ok([...byId.values()].sort((a, b) => compareText(b.id, a.id)));
}

function chooseClaims(paths: Paths, choice: ClaimChoice): Result<Claim[]> {
  if (choice.claims) return ok(choice.claims);
  const runs = recordedRuns(paths);
  if (!runs.ok) return runs;
  // Work on a branch or in a patch claims nothing about this tree, unless the user names it.
  const considered = runs.value.filter(({ inCopy }) => !inCopy || choice.id !== undefined);
  const claims = considered.map(claimOf).filter(({ commands }) => commands.length > 0);
  if (choice.id === undefined) {
    if (claims.length === 0) return fail('none', 'No verified run is on record in this folder.');
    return ok(choice.all ? claims : claims.slice(0, 1));
  }
  const ids = runs.value.map(({ id }) => id);
  const picked = pickId(choice.id, ids, 'run', 'acuvo --sessions');
  if (!picked.ok) return picked;
  const claim = claims.find(({ id }) => id === picked.value);
  return claim ? ok([claim]) : fail('none', `Run ${picked.value} was not verified, so it has no claim to check.`);
}

async function runAgain(settler: Settler, command: string): Promise<Omit<RecheckedCommand, 'claims'>> {
  const entries = await settler.require(command, 'declared');
  const { standing, now, refusal } = entries.find((entry) => entry.standing !== 'passed') ?? entries.at(-1) ?? {};
  const exitCode = now?.result.exitCode ?? null;
  if (standing === 'passed') return { command, passed: true, exitCode, why: null };
  const didRun = now && standing !== 'refused' && standing !== 'stale';
  const cause = refusal ?? (didRun ? `\`${command}\` ${explain(now, standing ?? 'failed')}` : '');
  const failing = now ? failures(now) : [];
  const names = failing.length > 0 ? ` Failing: ${listed(failing)}.` : '';
  return { command, passed: false, exitCode, why: `${cause}${names}` };
}

export async function recheckClaims(state: EngineState, choice: ClaimChoice): Promise<Recheck | Outcome> {
  const { signal } = state.host;
  const setup = await state.setup();
  if (!setup.ok) return outcomeOfFailure(setup);
  const chosen = chooseClaims(setup.value.paths, choice);
  if (!chosen.ok) return outcomeOfFailure(chosen);
  const claims = chosen.value;
  const redacted = claims.find(({ commands }) => commands.some((command) => command.includes(REDACTED)));
  if (redacted) {
    const why = 'one of its commands held a key, which was not kept. Name another run, or use --base';
    return outcomeOfFailure(fail('none', `Run ${redacted.id} cannot be checked again: ${why}.`));
  }

  const log = createLog();
  state.host.onRun(log);
  const known = [...setup.value.rules.knownFailures, ...(claims[0]?.oldFailures ?? [])];
  const settler = openSettler(bareCommands({ setup: setup.value, log, signal }), known);
  const checks: RecheckedCommand[] = [];
  for (const command of new Set(claims.flatMap(({ commands }) => commands))) {
    const claimedBy = claims.filter(({ commands }) => commands.includes(command)).map(({ id }) => id);
    const check = await runAgain(settler, command);
    if (signal.aborted) return outcomeOfStop(stopOf(signal));
    checks.push({ ...check, claims: claimedBy });
  }
  const brokenIds = checks.filter(({ passed }) => !passed).flatMap((check) => check.claims);
  const holds = brokenIds.length === 0;
  return {
    v: 1,
    ok: holds,
    exitCode: holds ? 0 : 1,
    id: choice.all ? null : (claims[0]?.id ?? null),
    verdict: holds ? 'verified' : 'failed',
    holds,
    checks,
    withheldEnv: withheldIn(checksOf(log.events)),
    claims: claims.map(({ id, commands }) => ({ id, commands, holds: !brokenIds.includes(id) })),
  };
}
