/** What the model saw broken stands until a later look at the same thing, the model's or ours, is clean. */
import { type EventOf, type Log, lastOf, type RunEvent, splitRuns } from './core-event.ts';
import { listed } from './core-text.ts';
import { isProse } from './eco-files.ts';
import { isFaultOfCode } from './page-health.ts';
import { holdsAnything, keptStorage } from './page-storage.ts';
import type { App } from './verdict-apps.ts';
import { type Case, combineWeighings, failed, unproven, type Weighing } from './verdict-case.ts';
import { excusesFor } from './verdict-page-excuses.ts';
import { type Seen, type Target, tryFiles, tryServed } from './verdict-page-trial.ts';
import type { Side } from './verdict-trial.ts';

type PageEvent = EventOf<'page'>;

export interface Sighting extends PageEvent {
  fault: string;
  /** The same fault was seen before anything had been changed. */
  isOld: boolean;
  hasChangedSince: boolean;
}

/** Any more are not looked at again, and stand as they were seen. */
const MAX_REPLAYS = 4;

const plainStep = (step: string): string => step.toLowerCase().replace(/["'\s]/g, '');
/** An edit moves the line on which the same error is thrown. */
const plainFault = (text: string): string => text.replace(/\([^()]*:\d+\)|\d+/g, '');
const isChange = (event: RunEvent): boolean => event.type === 'change' && !isProse(event.path);

/** A server that is started again may get another port, or other flags. */
function isSamePage(a: PageEvent, b: PageEvent): boolean {
  if (a.page !== b.page || !a.server || !b.server) return a.page === b.page && a.server === b.server;
  return a.server.port === b.server.port || (a.server.command !== undefined && a.server.command === b.server.command);
}

/** Whether the `later` look did what broke the page in the `earlier` one. */
function repeats(later: PageEvent, earlier: PageEvent): boolean {
  const step = earlier.steps.at(-1);
  const tookStep = step === undefined || later.steps.map(plainStep).includes(plainStep(step));
  return tookStep && isSamePage(later, earlier);
}

/** Those of this run, and of the session's earlier runs whose work is still to be proved. */
function eventsOfWork({ past, events }: Log): RunEvent[] {
  const carried = lastOf(events, 'carried')?.runs ?? [];
  const earlier = splitRuns(past).filter(([first]) => first?.type === 'run' && carried.includes(first.id));
  return [...earlier.flat(), ...events];
}

export function standingSightings(log: Log): Sighting[] {
  let standing: Sighting[] = [];
  let hasChanged = false;
  for (const event of eventsOfWork(log)) {
    if (isChange(event)) {
      hasChanged = true;
      for (const sighting of standing) sighting.hasChangedSince = true;
    }
    if (event.type !== 'page') continue;
    const { fault } = event;
    const repeated = standing.filter((sighting) => repeats(event, sighting));
    standing = standing.filter((sighting) => !repeated.includes(sighting));
    if (fault === null) continue;
    const wasOld = repeated.some((earlier) => earlier.isOld && plainFault(earlier.fault) === plainFault(fault));
    standing.push({ ...event, fault, isOld: wasOld || !hasChanged, hasChangedSince: false });
  }
  return standing;
}

/** The user's own server is never tried unasked, so the project's stands in for it. */
async function replay(
  work: Case,
  side: Side,
  sighting: Sighting,
  target: Target,
  app?: App,
): Promise<Seen | undefined> {
  const command = sighting.server?.command ?? app?.command;
  if (sighting.server && command === undefined) return undefined;
  const tried =
    sighting.server && command
      ? await tryServed(work, side, { command, app }, [target])
      : await tryFiles(work, side, [target]);
  return tried.ok ? tried.value[0] : undefined;
}

function isCleared({ hasChangedSince, fault }: Sighting, { storage }: Target, now: Seen): boolean {
  const { faults, doubt, status, visit, lacksData, hasAllCode } = now;
  const isGone = status === 404 && hasChangedSince;
  if (isGone) return true;
  if (!visit || faults.length > 0) return false;
  // The model's look may have had a back end, and most errors can hide behind the lack of one.
  const isComparable = (!doubt && !lacksData) || (hasAllCode && isFaultOfCode({ text: fault, stopsPage: false }));
  if (!isComparable) return false;
  // A control may have been taken away. But a login that did not carry over would hide it too.
  if (visit.steps?.stuck) return hasChangedSince && !holdsAnything(storage);
  return visit.redirect === undefined || !holdsAnything(storage);
}

function objection({ page, steps, server }: Sighting, fault: string, isOld: boolean, { rules }: Case): Weighing {
  const what = `${server ? `The page ${page}` : `\`${page}\``}${steps.length > 0 ? `, after ${listed(steps, 6)},` : ''}`;
  const seen = `${what} was seen broken, and no later look found it working: ${fault}`;
  const way = 'Once it is mended, look at it again with see_page, with the same steps.';
  if (!isOld) return { reasons: [failed('page-broken', seen)], told: [`${seen}\n${way}`] };
  const detail = `${seen}. It was so before the change too.`;
  return rules.allowOldFailures ? { notes: [detail] } : { reasons: [unproven('page-still-broken', detail)] };
}

async function weighSighting(
  sighting: Sighting,
  app: App | undefined,
  files: readonly string[],
  work: Case,
): Promise<Weighing> {
  const { page, steps, server } = sighting;
  const storage = server && keptStorage(work.settings.policy.scope).get(server.port);
  const target = { page, steps, storage };
  const now = await replay(work, 'new', sighting, target, app);
  if (now && isCleared(sighting, target, now)) return {};

  const excuses = await excusesFor(work, app, files);
  const asSeen = { faults: [{ text: sighting.fault, stopsPage: false }], status: 0 };
  const excuse = excuses.forPage(asSeen);
  if (excuse) return { untested: [`page ${page}`], notes: [`The page ${page} was seen broken, but ${excuse}.`] };
  const fault = now?.faults[0]?.text ?? sighting.fault;
  if (sighting.isOld || !now?.faults.length) return objection(sighting, fault, sighting.isOld, work);
  const before = await replay(work, 'base', sighting, target, app);
  const isOld = before?.faults.some(({ text }) => plainFault(text) === plainFault(fault)) ?? false;
  return objection(sighting, fault, isOld, work);
}

/** `apps` are all the project's, those that the change touches first. */
export async function weighSightings(
  sightings: readonly Sighting[],
  apps: readonly App[],
  files: readonly string[],
  work: Case,
): Promise<Weighing> {
  const weighings: Weighing[] = [];
  for (const [at, sighting] of sightings.entries()) {
    const { server, fault, isOld } = sighting;
    const app = server && (apps.find(({ command }) => server.command?.startsWith(command)) ?? apps[0]);
    const isReplayed = at < MAX_REPLAYS && !work.settings.signal.aborted;
    weighings.push(
      isReplayed ? await weighSighting(sighting, app, files, work) : objection(sighting, fault, isOld, work),
    );
  }
  return combineWeighings(weighings);
}
