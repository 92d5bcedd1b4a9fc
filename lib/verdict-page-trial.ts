/** Looks at pages as they are now or as they were, in a copy of the project, so that no server writes to the user's tree. */
import { sep } from 'node:path';
import { makeScratch, type Scratch } from './checkpoint-scratch.ts';
import { canIsolate, type ServeFailure, type Site, whileServing } from './command-serve.ts';
import type { FileVersions } from './core-file-version.ts';
import { matchesAny } from './core-glob.ts';
import { fail, ok, type Result } from './core-result.ts';
import { hostsAt } from './page-address.ts';
import { findBrowser, noBrowser } from './page-find.ts';
import { type Fault, type Health, NETWORK_FAILURES } from './page-health.ts';
import { type LookSpec, lookAt } from './page-look.ts';
import { parseSteps } from './page-steps.ts';
import type { SiteStorage } from './page-storage.ts';
import { healthIn, type Visit } from './page-visit.ts';
import { withSlashes } from './sys-platform-paths.ts';
import type { App } from './verdict-apps.ts';
import type { Case } from './verdict-case.ts';
import { originalsOf } from './verdict-changes.ts';
import type { Side } from './verdict-trial.ts';

export interface Target {
  /** A workspace file, or a URL from its path on. */
  page: string;
  /** The path starts at the app's base, and not at the top of the site. */
  fromBase?: boolean;
  steps?: readonly string[];
  storage?: SiteStorage | undefined;
}

export interface Seen extends Health {
  /** Absent if the page could not be looked at. */
  visit?: Visit;
  /** Meanwhile the server complained that it could not reach something. */
  serverLacksNetwork?: boolean;
}

/** One for each target. */
export type PageTrial = Result<Seen[], ServeFailure>;

/** The command, with the app in whose folder it works, if that is known. */
export interface Server {
  command: string;
  app: App | undefined;
}

const START_MS = { framework: 90_000, other: 45_000 };
const MAX_LOOKS = 3;
/** Before a page is called blank, it gets longer than usual to draw. */
const LONGER_WAITS = { redrawMs: 1500 };
const NEEDS_ISOLATION =
  "It may do more than serve pages, and only the sandbox on Linux keeps it from the user's ports and databases.";

async function lookOnce(
  { settings }: Case,
  target: Target,
  where: Pick<LookSpec, 'paths' | 'path' | 'allowedHosts' | 'waits'>,
): Promise<Seen> {
  const { scope, env } = settings.policy;
  const parsed = parseSteps(target.steps ?? []);
  const steps = parsed.ok ? parsed.value : [];
  const { signal } = settings;
  const { storage } = target;
  const looked = await lookAt({ ...where, scope, env, signal, steps, storage, offline: true });
  if (looked.ok) return { ...healthIn(looked.value, steps.length), visit: looked.value };
  return { faults: [], doubt: looked.message.replace(/\.$/, ''), status: looked.kind === 'missing' ? 404 : 0 };
}

/** A dev server's first answers are often not its last, so a fault counts only when two whole looks in a row find one. */
async function lookUntilSure(look: (waits?: LookSpec['waits']) => Promise<Seen>): Promise<Seen> {
  let seen = await look();
  for (let count = 1; count < MAX_LOOKS && (seen.faults.length > 0 || seen.wasInterrupted); count++) {
    const wasWhole = !seen.wasInterrupted;
    seen = await look(LONGER_WAITS);
    if (wasWhole && !seen.wasInterrupted) break;
  }
  return seen;
}

/** A font that cannot be fetched is replaced. An error's code is repeated on a line that names no host. */
function tellsOfNetworkFailure(output: string): boolean {
  return output
    .split('\n')
    .some((line) => matchesAny(line, NETWORK_FAILURES) && !/font|^\s*(?:code|errno):/i.test(line));
}

async function lookAtSite(work: Case, site: Site, targets: readonly Target[]): Promise<Seen[]> {
  const { paths } = work.settings.policy;
  const allowedHosts = site.ports.flatMap(hostsAt);
  const printedAtStart = site.output();
  const all: Seen[] = [];
  for (const target of targets) {
    const path = (target.fromBase ? site.base.href.slice(0, -1) : site.base.origin) + target.page;
    const printedBefore = site.output().length;
    const seen = await lookUntilSure((waits = {}) => lookOnce(work, target, { paths, path, allowedHosts, waits }));
    // A server that could not connect as it started says so only then.
    const printed = (seen.status >= 500 ? printedAtStart : '') + site.output().slice(printedBefore);
    all.push({ ...seen, serverLacksNetwork: tellsOfNetworkFailure(printed) });
  }
  return all;
}

/** Errors name files by their place in the copy, which differs each time and means nothing to the reader. */
function withoutFolder(trial: PageTrial, folder: string): PageTrial {
  if (!trial.ok) return { ...trial, message: trial.message.replaceAll(folder, '') };
  const relative = (fault: Fault): Fault => ({
    ...fault,
    text: fault.text.replaceAll(`.${folder}`, '').replaceAll(folder, ''),
  });
  return ok(trial.value.map((seen) => ({ ...seen, faults: seen.faults.map(relative) })));
}

async function inCopy(
  { settings: { policy, signal } }: Case,
  overrides: FileVersions,
  mayMount: boolean,
  use: (scratch: Scratch) => Promise<PageTrial>,
): Promise<PageTrial> {
  const scratch = await makeScratch(policy, overrides, signal, { mayMount });
  if (!scratch.ok) return fail('refused', scratch.message);
  try {
    const { root } = scratch.value;
    const spellings = new Set([root + sep, `${withSlashes(root)}/`]);
    return [...spellings].reduce(withoutFolder, await use(scratch.value));
  } finally {
    scratch.value.remove();
  }
}

export async function tryServed(
  work: Case,
  side: Side,
  server: Server,
  targets: readonly Target[],
): Promise<PageTrial> {
  const { settings, changed } = work;
  const { policy, log } = settings;
  const { command, app } = server;
  if (!findBrowser(policy.env)) return fail('refused', noBrowser(policy.env));
  const isIsolated = await canIsolate(policy);
  const onlyLoads = app?.onlyServes && command === app.command && targets.every(({ steps = [] }) => steps.length === 0);
  if (!isIsolated && !onlyLoads) return fail('refused', NEEDS_ISOLATION);

  const tree = side === 'base' ? 'as it was before' : 'in a copy';
  log.show({ type: 'progress', text: `  ${command}, ${tree}, to look at its pages…` });
  const overrides = side === 'base' ? originalsOf(changed) : new Map();
  for (const name of app?.support.compiledFolders ?? []) overrides.set(app?.folder + name, null);
  // A mount would show packages that `denyPaths` hides, and those of a copy are links already.
  const hidesPackages = policy.paths.settings.denyPaths?.some((path) => path.includes('node_modules'));
  const mayMount = isIsolated && !hidesPackages && !policy.scratch;
  const env = mayMount ? {} : (app?.support.envForLinkedPackages ?? {});
  const startMs = app?.isFramework ? START_MS.framework : START_MS.other;
  return inCopy(work, overrides, mayMount, (scratch) =>
    whileServing({ ...settings, policy: scratch.policy }, { command, env, overlays: scratch.mounts, startMs }, (site) =>
      lookAtSite(work, site, targets),
    ),
  );
}

export async function tryFiles(work: Case, side: Side, targets: readonly Target[]): Promise<PageTrial> {
  async function lookIn({ paths }: Scratch['policy']): Promise<PageTrial> {
    const all: Seen[] = [];
    for (const target of targets) all.push(await lookOnce(work, target, { paths, path: target.page }));
    return ok(all);
  }
  if (side === 'new') return lookIn(work.settings.policy);
  return inCopy(work, originalsOf(work.changed), false, ({ policy }) => lookIn(policy));
}
