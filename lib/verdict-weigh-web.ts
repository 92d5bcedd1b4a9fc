/** All that a browser adds to the verdict: the served apps, the standalone pages, and what the model itself saw. */
import { lastOf, wholeSession } from './core-event.ts';
import { redact } from './core-redact.ts';
import { isProse } from './eco-files.ts';
import { appsAmong, touchedApps } from './verdict-apps.ts';
import { type Case, combineWeighings, type Evidence, isSorted, type Weighing } from './verdict-case.ts';
import { ownFiles } from './verdict-packages.ts';

const MAX_APPS = 3;

/** Nothing that a page or a server says may carry a key into the result. */
function withoutKeys(weighings: readonly Weighing[], { settings: { secrets } }: Case): Weighing {
  const clean = (text: string): string => redact(text, secrets);
  const whole = combineWeighings(weighings);
  return {
    ...whole,
    reasons: whole.reasons.map((reason) => ({ ...reason, detail: clean(reason.detail) })),
    advice: whole.advice.map((each) => ({ ...each, text: clean(each.text) })),
    told: whole.told.map(clean),
    notes: whole.notes.map(clean),
  };
}

export async function weighWeb(work: Evidence): Promise<Weighing> {
  const { settings, changed } = work;
  if (changed.every(({ path }) => isProse(path))) return {};
  const files = ownFiles(settings.policy.paths.root);
  const apps = await appsAmong(files, work);
  const touched = touchedApps(apps, files, work);
  // A server takes seconds to start, and changes nothing for work whose checks fail.
  const checksPass = isSorted(work);
  const weighings: Weighing[] = [{ untested: touched.slice(MAX_APPS).map(({ command }) => command) }];
  const shown: string[] = [];
  const broken: string[] = [];
  for (const app of checksPass ? touched.slice(0, MAX_APPS) : []) {
    const { weighApp } = await import('./verdict-weigh-served.ts');
    const weighing = await weighApp(app, files, work);
    weighings.push(weighing);
    shown.push(...weighing.shown);
    broken.push(...weighing.broken);
  }
  if (changed.some(({ path }) => /\.(?:html?|m?js|css)$/i.test(path))) {
    const { weighPages } = await import('./verdict-weigh-pages.ts');
    weighings.push(await weighPages(work, shown));
  }
  if (checksPass && lastOf(wholeSession(settings.log), 'page')) {
    const { standingSightings, weighSightings } = await import('./verdict-weigh-sightings.ts');
    const sightings = standingSightings(settings.log).filter(({ page }) => !broken.includes(page));
    weighings.push(await weighSightings(sightings, [...touched, ...apps], files, work));
  }
  return withoutKeys(weighings, work);
}
