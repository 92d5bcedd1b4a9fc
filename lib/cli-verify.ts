/** `acuvo verify [ID]`, which checks a past run's claim again, and `acuvo verify --base REF`, which judges any change. */
import { describeWithheld } from './check-withheld-text.ts';
import { hostEngine, showPlainly, streamEvents } from './cli-host.ts';
import { answer, type Cli } from './cli-io.ts';
import { AS_A_TASK } from './cli-mistyped.ts';
import { failEarly } from './cli-result.ts';
import { fail } from './core-result.ts';
import { oneLine, plural } from './core-text.ts';
import type { Recheck } from './run-public.ts';
import type { Screen } from './term-output.ts';
import type { Review } from './verdict-review.ts';

function showRecheck(screen: Screen, { id, holds, checks, claims, withheldEnv }: Recheck): void {
  for (const { passed, why, claims: ids } of checks) {
    if (!passed) screen.line(['red', '✘ NO LONGER HOLDS'], `  ${why}\n  Claimed by ${ids.join(', ')}`);
  }
  if (withheldEnv.length > 0) screen.line(['yellow', `note: ${describeWithheld(withheldEnv)}`]);
  if (!holds) return;
  const whose = id === null ? plural(claims.length, 'claim') : `run ${id}`;
  screen.line(['green', '✔ HOLDS'], `  ${whose}: ${checks.map(({ command }) => command).join(' · ')}`);
}

async function verifyBase(cli: Cli, base: string): Promise<number> {
  const { flags, env } = cli;
  const reports = flags.sarif || flags.html || env.GITHUB_ACTIONS ? await import('./cli-review.ts') : undefined;
  const cleared = reports?.clearEarlierReports(cli);
  if (cleared && !cleared.ok) return failEarly(cli, cleared);
  const { engine, finish } = hostEngine(cli, (log) => {
    showPlainly(cli, cli, log);
    streamEvents(cli, log);
  });
  function keepReview(review: Review): void {
    cli.review = review;
  }
  const outcome = await engine.verify(base, (output) => cli.screen.line(['dim', output]), reports && keepReview);
  const exitCode = finish(outcome);
  await engine.close();
  return reports ? reports.deliverReview(cli, outcome, cli.review) : exitCode;
}

async function recheck(cli: Cli, id: string | undefined): Promise<number> {
  const { engine, finish } = hostEngine(cli, (log) => showPlainly(cli, cli, log));
  const result = await engine.recheck({ id, all: cli.flags.all });
  await engine.close();
  if (!('holds' in result)) {
    const mayBeRef = id !== undefined && result.stoppedBecause === 'nothing-to-do' && !/^\d{8}-/.test(id);
    if (!mayBeRef) return finish(result);
    const hint = `For a git ref, use acuvo verify --base ${oneLine(id, 60)}. ${AS_A_TASK}`;
    return finish({ ...result, error: `${result.error} ${hint}` });
  }
  showRecheck(cli.screen, result);
  return answer(cli, result.exitCode, result);
}

export async function verifyCommand(cli: Cli, [id]: string[]): Promise<number> {
  const { all, base } = cli.flags;
  if (id !== undefined && (all || base))
    return failEarly(cli, fail('usage', `verify takes an id or --${all ? 'all' : 'base'}, not both.`));
  return base ? verifyBase(cli, base) : recheck(cli, id);
}
