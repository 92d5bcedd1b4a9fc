/** Serves the web apps that a change touches. A page that worked before and does not now fails the run. */
import { listed, oneLine } from './core-text.ts';
import { loopbackUrl, routeOf } from './page-address.ts';
import { type Finding, findingLine } from './page-findings.ts';
import { type Fault, isFaultOfCode } from './page-health.ts';
import { type App, routesOf } from './verdict-apps.ts';
import { type Case, combineWeighings, failed, type Weighing } from './verdict-case.ts';
import { type Excuses, excusesFor } from './verdict-page-excuses.ts';
import { type PageTrial, type Seen, type Target, tryServed } from './verdict-page-trial.ts';

interface AppPage extends Target {
  /** The project's config lists it. */
  isListed?: boolean;
  /** The change made the file that draws it. */
  isNew?: boolean;
}

export interface ServedWeighing extends Weighing {
  /** The root-relative files whose pages were looked at. */
  shown: string[];
  /** The pages that were found broken. */
  broken: string[];
}

/** Besides the app's first page and those that the config lists. */
const MAX_MAPPED_ROUTES = 5;
const MAX_TOLD_LINES = 5;
const TOLD_OUTPUT_CHARS = 1500;

const nameOf = ({ folder }: App, { page }: Target): string => (folder ? `${page} of ${folder.slice(0, -1)}` : page);
const untestedPage = (name: string, why: string): Weighing => ({
  untested: [`page ${name}`],
  notes: [`The page ${name} was not judged: ${why}.`],
});

/** People also write a whole URL, or leave out the first slash. */
function listedPage(entry: string): AppPage {
  const url = loopbackUrl(entry);
  return { page: url ? routeOf(url) : entry.replace(/^\/?/, '/'), isListed: true };
}

/** The line of a server's output that says most about why it ended. */
function causeIn(output: string): string {
  const lines = output.split('\n').filter((line) => line.trim() && !/^(?:>|npm |\s+at )/.test(line));
  const named = lines.find((line) => /Error\b[^\n]*: \S|ERROR\]? \S|not found/.test(line));
  return oneLine(named ?? lines.at(-1) ?? '', 200).replace(/\.$/, '');
}

/** A page that the config lists must be there. */
function faultsOf({ isListed }: AppPage, { faults, status }: Seen): Fault[] {
  return isListed && status === 404 ? [{ text: 'the server answers HTTP 404', stopsPage: true }] : faults;
}

/** Whether these faults are the change's doing. `before` is absent if the original could not be served. */
function isRegression(app: App, page: AppPage, faults: readonly Fault[], now: Seen, before: Seen | undefined): boolean {
  if (now.status === 404) return before?.status === 200 && before.faults.length === 0;
  if (app.isNew) return !page.isNew || faults.some(isFaultOfCode);
  if (!before?.visit || before.wasInterrupted) return false;
  // A router draws nothing at a path that it does not know yet.
  const wasUnknown =
    page.isNew && before.status < 500 && before.visit.findings.every(({ kind, fatal }) => !fatal || kind === 'blank');
  if (before.faults.length > 0 && !wasUnknown)
    return faults.some(({ stopsPage }) => stopsPage) && !before.faults.some(({ stopsPage }) => stopsPage);
  // With no working page to compare, an error may come from a missing login or query.
  const isUncompared = page.isNew || before.status >= 400 || before.doubt !== undefined;
  return !isUncompared || faults.some(isFaultOfCode);
}

/** The measured defects that the page did not have before. A number in one may have changed. */
function newDefects(app: App, page: AppPage, now: Seen, before: Seen | undefined): string[] {
  const keyOf = ({ kind, subject }: Finding): string => `${kind} ${subject.replace(/\d+/g, '')}`;
  const old = new Set(before?.visit?.findings.map(keyOf));
  const canTell = app.isNew || page.isNew || (before?.visit && before.faults.length === 0);
  const fresh = canTell ? (now.visit?.findings ?? []).filter((finding) => !old.has(keyOf(finding))) : [];
  return fresh.slice(0, MAX_TOLD_LINES).map(findingLine);
}

function weighWorking(name: string, defects: readonly string[]): Weighing {
  if (defects.length === 0) return {};
  const text = `The page ${name} works, and has defects that it did not have before. Mend those that you caused, or finish.`;
  return {
    notes: [`New on the page ${name}: ${defects.join(' · ')}`],
    advice: [{ kind: 'page', text: [text, ...defects].join('\n') }],
  };
}

function weighFaulty(app: App, page: AppPage, now: Seen, before: Seen | undefined): Weighing {
  const name = nameOf(app, page);
  const faults = faultsOf(page, now);
  const texts = [...new Set(faults.map(({ text }) => text))].slice(0, MAX_TOLD_LINES);
  if (isRegression(app, page, faults, now, before)) {
    const broken = `The page ${name} does not work when \`${app.command}\` serves it:`;
    return { reasons: [failed('page-broken', `${broken} ${texts[0]}`)], told: [[broken, ...texts].join('\n')] };
  }
  if (!page.isNew && before?.faults.length)
    return untestedPage(name, `it was broken before the change too (${texts[0]})`);
  const weighing = untestedPage(name, `there is no working page from before the change to compare with (${texts[0]})`);
  const text = `The page ${name} does not work when it is opened directly. Mend it, or say why as you finish.`;
  return page.isNew ? { ...weighing, advice: [{ kind: 'page', text: [text, ...texts].join('\n') }] } : weighing;
}

/** Why the look says nothing of the change, if it does not. */
function whyNotJudged(page: AppPage, seen: Seen, excuses: Excuses): string | undefined {
  const [fault] = faultsOf(page, seen);
  if (fault) {
    const excuse = excuses.forPage(seen);
    return excuse && `${excuse} (${fault.text})`;
  }
  if (seen.doubt) return seen.doubt;
  if (seen.status >= 400) return `the server answers HTTP ${seen.status}`;
  const redirect = page.page === '/' ? undefined : seen.visit?.redirect;
  return redirect && `it redirects to ${redirect}`;
}

async function weighFailedStart(
  work: Case,
  app: App,
  now: PageTrial & { ok: false },
  excuses: Excuses,
): Promise<Weighing> {
  const cause = causeIn(now.message);
  const untested = {
    untested: [app.command],
    notes: [`\`${app.command}\` did not start, so no page was seen: ${cause}.`],
  };
  if (now.kind !== 'exited' || app.isNew || excuses.forStart(now.message)) return untested;
  const before = await tryServed(work, 'base', { command: app.command, app }, []);
  if (!before.ok) return untested;
  const broken = `\`${app.command}\` started before the change, and now does not:`;
  return {
    reasons: [failed('page-broken', `${broken} ${cause}`)],
    told: [`${broken}\n${now.message.slice(0, TOLD_OUTPUT_CHARS)}`],
  };
}

function choosePages(
  app: App,
  files: readonly string[],
  work: Case,
): { pages: AppPage[]; shown: string[]; left: Weighing } {
  const routes = routesOf(app, files, work);
  const isCreated = (file: string): boolean => work.changed.some(({ path, before }) => path === file && !before);
  const pages = new Map(work.rules.pages.map(listedPage).map((page) => [page.page, page]));
  if (!pages.has('/')) pages.set('/', { page: '/', fromBase: true });
  const fixedCount = pages.size;
  const unseen: string[] = [];
  const shown = app.isFramework ? [`${app.folder}index.html`] : [];
  for (const { path, file } of routes) {
    const page = path === '/#/' ? '/' : path;
    if (page && !pages.has(page) && pages.size < fixedCount + MAX_MAPPED_ROUTES)
      pages.set(page, { page, fromBase: true, isNew: isCreated(file) });
    if (page && pages.has(page)) shown.push(file);
    else unseen.push(page ?? file);
  }
  const names = [...new Set(unseen)];
  const notes = [
    `Routes that were not looked at: ${listed(names)}. Name those that matter under \`pages\` in the config.`,
  ];
  return { pages: [...pages.values()], shown, left: names.length > 0 ? { notes } : {} };
}

export async function weighApp(app: App, files: readonly string[], work: Case): Promise<ServedWeighing> {
  const { pages, shown, left } = choosePages(app, files, work);
  const server = { command: app.command, app };
  const now = await tryServed(work, 'new', server, pages);
  const excuses = await excusesFor(work, app, files);
  if (!now.ok) return { ...(await weighFailedStart(work, app, now, excuses)), shown: [], broken: [] };

  const looks = pages.map((page, at) => {
    const seen = now.value[at] as Seen;
    return { page, seen, name: nameOf(app, page), whyNot: whyNotJudged(page, seen, excuses) };
  });
  const judged = looks.filter(({ whyNot }) => !whyNot);
  const isFaulty = ({ page, seen }: (typeof looks)[number]): boolean => faultsOf(page, seen).length > 0;
  // Lesser defects are not worth a comparison while a page may be broken.
  const hasDefects = ({ seen }: (typeof looks)[number]): boolean => Boolean(seen.visit?.findings.length);
  const toCompare = judged.filter(judged.some(isFaulty) ? isFaulty : hasDefects).map(({ page }) => page);
  const base = toCompare.length > 0 && !app.isNew ? await tryServed(work, 'base', server, toCompare) : undefined;

  const working = judged.filter((look) => !isFaulty(look)).map(({ name }) => name);
  const weighings: Weighing[] = [
    { notes: working.length > 0 ? [`Seen to load in a browser: ${listed(working, 10)}.`] : [] },
    { screenshots: looks.flatMap(({ name, seen }) => (seen.visit?.png ? { page: name, png: seen.visit.png } : [])) },
    left,
  ];
  const broken: string[] = [];
  for (const look of looks) {
    const { page, seen, name, whyNot } = look;
    const before = base?.ok ? base.value[toCompare.indexOf(page)] : undefined;
    if (whyNot) weighings.push(untestedPage(name, whyNot));
    else if (!isFaulty(look)) weighings.push(weighWorking(name, newDefects(app, page, seen, before)));
    else {
      const weighing = weighFaulty(app, page, seen, before);
      if (weighing.reasons) broken.push(page.page);
      weighings.push(weighing);
    }
  }
  return { ...combineWeighings(weighings), shown, broken };
}
