/** The account's creative engines and their prices in credits. Only the gateway knows a price; none is built in. */
import { dirname, join } from 'node:path';
import { ENGINES } from './config-flags.ts';
import { dig, listOf, parseJson, textOf } from './core-json.ts';
import { attempt, type Failure, fail, type Result } from './core-result.ts';
import { oneLine, plural } from './core-text.ts';
import { accountEndpoint } from './model-choice.ts';
import { amount, endpointUrl, portableId } from './model-wire.ts';
import { readText, writeAtomic } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';
import { requestJson } from './sys-http.ts';
import { makeFolders } from './sys-owner.ts';
import { replyOf, type ServiceAccess } from './sys-service.ts';

type Link = Omit<ServiceAccess, 'log'>;

export interface Account {
  /** Where the list comes from. */
  source: 'gateway' | 'cache' | 'unavailable';
  /** What kept the gateway's own answer away. */
  why: string | null;
  /** When a cached answer was given. */
  at: string | null;
  /** The account's plan. */
  tier: string | null;
  /** What the account has left. */
  creditsRemaining: number | null;
  /** Each engine, with its price and the lowest plan that has it. */
  engines: { id: string; credits: number | null; onPlan: boolean | null; minTier: string | null; runsHere: boolean }[];
}

const RUNS_HERE = ['acuvo-image', 'acuvo-voice'];
const GATEWAY_MS = 8000;

function readJson(path: string): unknown {
  const text = readText(path);
  return text.ok ? parseJson(text.value) : undefined;
}

async function askGateway({ env, signal, uploads }: Link, url: URL, token: string): Promise<Result<unknown>> {
  if (uploads) return fail('no-upload', `The gateway is not asked under ${uploads}.`);
  const headers = { authorization: `Bearer ${token}` };
  const answer = await requestJson({ url, env, signal, headers, silenceMs: GATEWAY_MS });
  const reply = answer.ok ? replyOf(url, answer.value.status, answer.value.json, token) : answer;
  return !reply.ok || Array.isArray(reply.value.engines) ? reply : fail('service', `${url.host} listed no engines.`);
}

function accountOf(source: Account['source'], why: string | null, reply?: unknown, at?: string): Account {
  const listed = listOf(dig(reply, 'engines'));
  const ids = new Set([...ENGINES, ...listed.flatMap((entry) => oneLine(textOf(dig(entry, 'id')), 40) || [])]);
  const engines = [...ids].map((id) => {
    const entry = listed.find((each) => dig(each, 'id') === id);
    return {
      id,
      credits: amount(dig(entry, 'credits')) ?? null,
      onPlan: entry ? dig(entry, 'reachable') !== false : null,
      minTier: oneLine(textOf(dig(entry, 'minTier')), 40) || null,
      runsHere: RUNS_HERE.includes(id),
    };
  });
  const tier = oneLine(textOf(dig(reply, 'tier')), 40) || null;
  return {
    source,
    why,
    at: at ?? null,
    tier,
    creditsRemaining: amount(dig(reply, 'creditsRemaining')) ?? null,
    engines,
  };
}

/** From the gateway; else as it last answered this account; else without prices. */
export async function loadAccount(link: Link): Promise<Account> {
  const gateway = accountEndpoint(link.env);
  if (!gateway.ok) return accountOf('unavailable', gateway.message);
  const url = endpointUrl(gateway.value, 'engines');
  const token = gateway.value.key ?? '';
  const path = join(acuvoHome(link.env), 'cache', `engines-${portableId(url.href + token)}.json`);
  const reply = await askGateway(link, url, token);
  if (!reply.ok) {
    const saved = readJson(path);
    return dig(saved, 'v') === 1
      ? accountOf('cache', reply.message, dig(saved, 'reply'), textOf(dig(saved, 'at')))
      : accountOf('unavailable', reply.message);
  }
  const at = new Date().toISOString();
  attempt(() => {
    makeFolders(dirname(path), 0o700);
    writeAtomic(path, JSON.stringify({ v: 1, at, reply: reply.value }));
  });
  return accountOf('gateway', null, reply.value, at);
}

export function accountText({ source, why, at, tier, creditsRemaining, engines }: Account): string {
  const plan = `Plan ${tier ?? 'unknown'}${creditsRemaining === null ? '' : `, ${plural(creditsRemaining, 'credit')} left`}`;
  const head = { gateway: `${plan}.`, cache: `${plan}, cached at ${at}. ${why}`, unavailable: why }[source];
  const rows = engines.map(({ id, credits, onPlan, minTier, runsHere }) => {
    const price = credits === null ? 'prices unavailable' : plural(credits, 'credit');
    const limits = [
      onPlan === false && `not on the plan${minTier ? ` (needs ${minTier})` : ''}`,
      !runsHere && 'not reachable from here',
    ];
    return `  ${id.padEnd(19)} ${price.padEnd(19)} ${limits.filter(Boolean).join(', ')}`.trimEnd();
  });
  return [head, ...rows].join('\n');
}

/** Why one of the named engines cannot be used. A cached plan or balance refuses nothing: it may have changed. */
export async function engineRefusal(link: Link, named: readonly string[]): Promise<Failure | undefined> {
  const ids = [...new Set(named)];
  const twice = ids.find((id) => ids.includes(`${id}-ultra`));
  if (twice) return fail('usage', `--engine takes one engine for each medium: choose ${twice} or ${twice}-ultra.`);
  const { source, tier, creditsRemaining: left, engines } = await loadAccount(link);
  for (const { id, credits, onPlan, minTier, runsHere } of engines.filter(({ id }) => ids.includes(id))) {
    const refuse = (code: string, why: string): Failure => fail('setup', `${id} ${why} (${code})`);
    // The account's plan does not include it.
    if (source === 'gateway' && onPlan === false)
      return refuse('engine_not_on_plan', `is not on the ${tier ?? 'current'} plan. It needs ${minTier ?? 'another'}.`);
    // It cannot run from the command line.
    if (!runsHere)
      return refuse('engine_unreachable_here', `is not reachable from here. Use ${RUNS_HERE.join(' or ')}.`);
    // It costs more than the account has.
    if (source === 'gateway' && credits !== null && left !== null && credits > left)
      return refuse(
        'insufficient_credits',
        `costs ${plural(credits, 'credit')}, and the account has ${left}. Add credits.`,
      );
  }
  return undefined;
}
