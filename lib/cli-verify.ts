/** `acuvo verify [ID]`: runs a past run's passing checks again, to see whether its claim still holds. */
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { bareCommands } from './agent-tools.ts';
import { readAudit } from './audit-read.ts';
import { type AuditLine, auditLine } from './audit-write.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly, failEarly } from './cli-record.ts';
import { createLog, splitRuns, stopOf } from './core-event.ts';
import { fail, ok, type Result } from './core-result.ts';
import { pickId } from './core-run-id.ts';
import { compareText, listed, plural } from './core-text.ts';
import { readSessions } from './session-read.ts';
import { showProgress } from './ui-progress.ts';
import { openSettler, type Settler } from './verdict-settle.ts';
import { explain, failures } from './verdict-standing.ts';

interface Claim {
  id: string;
  commands: string[];
}

/** Only a verified run claimed anything. */
function claimOf({ id, verdict, checks }: AuditLine): Claim {
  return {
    id,
    commands:
      verdict === 'verified'
        ? checks.flatMap(({ command, passed }) => (passed && typeof command === 'string' ? [command] : []))
        : [],
  };
}

function chooseClaims({ paths }: Setup, typed: string | undefined, all: boolean): Result<Claim[]> {
  const [audit, sessions] = [readAudit(paths), readSessions(paths)];
  if (!audit.ok) return audit;
  if (!sessions.ok) return sessions;
  const { lines } = audit.value;
  // A run made with --no-audit may still have its session.
  const saved = sessions.value.flatMap(({ events }) => splitRuns(events).map((run) => auditLine(run, [])));
  const runs = [...new Map([...saved, ...lines].map((line) => [line.id, line])).values()].sort((a, b) =>
    compareText(b.id, a.id),
  );
  const id =
    typed === undefined
      ? ok(undefined)
      : pickId(
          typed,
          runs.map((run) => run.id),
          'run',
          'acuvo --sessions',
        );
  if (!id.ok) return id;
  const claims = runs.map(claimOf).filter((claim) => claim.commands.length > 0 && (id.value ?? claim.id) === claim.id);
  if (claims.length > 0) return ok(all ? claims : claims.slice(0, 1));
  return fail(
    'none',
    id.value
      ? `Run ${id.value} was not verified, so it has no claim to check.`
      : 'No verified run is on record in this folder.',
  );
}

async function recheck(settler: Settler, command: string) {
  const entries = await settler.require(command, 'declared');
  const { standing, now, refusal } = entries.find((entry) => entry.standing !== 'passed') ?? entries.at(-1) ?? {};
  const failing = now ? failures(now) : [];
  const why =
    refusal ??
    (now && standing !== 'refused' && standing !== 'stale'
      ? `\`${command}\` ${explain(now, standing ?? 'failed')}`
      : '');
  const passed = standing === 'passed';
  return {
    command,
    passed,
    exitCode: now?.result.exitCode ?? null,
    why: passed ? null : `${why}${failing.length > 0 ? ` Failing: ${listed(failing)}.` : ''}`,
  };
}

export async function verifyCommand(cli: Cli, [typed]: string[]): Promise<number> {
  const { flags, screen, signal } = cli;
  if (typed !== undefined && (flags.all || flags.base))
    return failEarly(cli, fail('usage', `verify takes an id or --${flags.all ? 'all' : 'base'}, not both.`));
  if (flags.base) return (await import('./cli-verify-base.ts')).verifyBaseCommand(cli, flags.base);
  const setup = await loadRunnableSetup(flags, cli.env);
  if (!setup.ok) return failEarly(cli, setup);
  const claims = chooseClaims(setup.value, typed, flags.all ?? false);
  if (!claims.ok) return failEarly(cli, claims);

  const log = createLog();
  showProgress(log, screen, cli.stderr);
  const settler = openSettler(
    bareCommands({ id: 'verify', task: '', setup: setup.value, log, signal }),
    setup.value.rules.knownFailures,
  );
  await setup.value.policy.sandbox?.mode();
  const checks = [];
  for (const command of new Set(claims.value.flatMap(({ commands }) => commands))) {
    const restedOnBy = claims.value.flatMap(({ id, commands }) => (commands.includes(command) ? [id] : []));
    checks.push({ ...(await recheck(settler, command)), claims: restedOnBy });
    if (signal.aborted) return endEarly(cli, stopOf(signal));
  }
  const broken = checks.filter(({ passed }) => !passed);
  for (const { why, claims: ids } of broken)
    screen.line(['red', '✘ NO LONGER HOLDS'], `  ${why}\n  Claimed by ${ids.join(', ')}`);
  const whose = flags.all ? plural(claims.value.length, 'claim') : `run ${claims.value[0]?.id}`;
  if (broken.length === 0)
    screen.line(['green', '✔ HOLDS'], `  ${whose}: ${checks.map(({ command }) => command).join(' · ')}`);
  const judged = claims.value.map(({ id, commands }) => ({
    id,
    commands,
    holds: !broken.some(({ claims: ids }) => ids.includes(id)),
  }));
  const holds = broken.length === 0;
  return answer(cli, holds ? 0 : 1, {
    id: flags.all ? null : claims.value[0]?.id,
    verdict: holds ? 'verified' : 'failed',
    holds,
    checks,
    claims: judged,
  });
}
